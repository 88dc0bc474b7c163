#pragma once

// A network's tensors to and from an archive, under PyTorch's keys and in its layouts.

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "mcdrop/io/archive.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// The numbers that a network holds, with batch norm's running statistics.
Index parameter_count(const auto& net) {
  Index count = 0;
  for_each_tensor(net, [&](const std::string&, const auto& tensor) { count += tensor.size(); });
  return count;
}

/// PyTorch's `state_dict`.
Archive state(const auto& net) {
  Archive archive;
  for_each_tensor(net, [&](const std::string& key, const auto& tensor) {
    const auto host = tensor.to_host();
    std::ranges::copy(host.values(), (archive.tensors[key] = Tensor<float>(host.shape())).data());
  });
  return archive;
}

/// Throws, naming the keys at fault, unless the archive holds exactly the network's tensors, all finite.
void check_state(const auto& net, const Archive& archive) {
  std::vector<std::string> faults;
  std::set<std::string> known;
  for_each_tensor(net, [&](const std::string& key, const auto& tensor) {
    known.insert(key);
    const auto found = archive.tensors.find(key);
    if (found == archive.tensors.end()) {
      faults.push_back(text(key, ": missing, expected shape ", tensor.shape()));
    } else if (found->second.shape() != tensor.shape()) {
      faults.push_back(text(key, ": expected shape ", tensor.shape(), ", got ", found->second.shape()));
    } else if (!std::ranges::all_of(found->second.values(), [](float value) { return std::isfinite(value); })) {
      faults.push_back(text(key, ": holds NaN or infinity"));
    }
  });
  for (const auto& [key, tensor] : archive.tensors) {
    if (!known.contains(key) && !key.ends_with("num_batches_tracked"))
      faults.push_back(text(key, ": not in the network"));
  }
  if (faults.empty()) return;

  constexpr std::size_t most = 8;
  std::string message = "the weights do not fit the network:";
  for (std::size_t i = 0; i < std::min(faults.size(), most); ++i) message += "\n  " + faults[i];
  if (faults.size() > most) message += text("\n  and ", faults.size() - most, " more");
  throw ShapeError(message);
}

/// PyTorch's `load_state_dict`. If it throws, the network is unchanged.
void load_state(auto& net, const Archive& archive) {
  check_state(net, archive);
  for_each_tensor(net, [&]<class T, class Memory>(const std::string& key, Tensor<T, Memory>& tensor) {
    const auto stored = archive.tensors.at(key).values();
    Memory::upload(std::vector<T>(stored.begin(), stored.end()).data(), tensor.data(), tensor.size());
  });
}

}  // namespace mcdrop
