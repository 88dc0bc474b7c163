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

/// How many numbers a network holds, including batch norm's running statistics.
Index parameter_count(const auto& net) {
  Index count = 0;
  for_each_tensor(net, [&](const std::string&, const auto& tensor) { count += tensor.size(); });
  return count;
}

/// visit(prefix + key, tensor)
void for_each_tensor_under(const std::string& prefix, auto& net, auto visit) {
  for_each_tensor(net, [&](const std::string& key, auto& tensor) { visit(prefix + key, tensor); });
}

/// PyTorch's `state_dict`.
Archive state(const auto& net, const std::string& prefix = "") {
  Archive archive;
  for_each_tensor_under(prefix, net, [&](const std::string& key, const auto& tensor) {
    const auto host = tensor.to_host();
    std::ranges::copy(host.values(), (archive.tensors[key] = Tensor<float>(host.shape())).data());
  });
  return archive;
}

inline bool all_finite(const Tensor<float>& tensor) {
  return std::ranges::all_of(tensor.values(), [](float value) { return std::isfinite(value); });
}

namespace detail {

inline void check_shapes(const std::vector<std::pair<std::string, Shape>>& wanted, const Archive& archive,
                         const std::string& prefix) {
  std::vector<std::string> faults;
  std::set<std::string> known;
  for (const auto& [key, shape] : wanted) {
    known.insert(key);
    const auto found = archive.tensors.find(key);
    if (found == archive.tensors.end()) {
      faults.push_back(text(key, ": missing, expected shape ", shape));
    } else if (found->second.shape() != shape) {
      faults.push_back(text(key, ": expected shape ", shape, ", got ", found->second.shape()));
    } else if (!all_finite(found->second)) {
      faults.push_back(text(key, ": holds NaN or infinity"));
    }
  }
  const std::size_t own_faults = faults.size();
  for (const auto& [key, tensor] : archive.tensors) {
    if (key.starts_with(prefix) && !known.contains(key) && !key.ends_with("num_batches_tracked")) {
      faults.push_back(text(key, ": not in the network"));
    }
  }
  if (faults.empty()) return;

  // Some of each kind, since a renamed layer shows as one missing key and one extra.
  constexpr std::size_t most = 8;
  std::string message = "the weights do not fit the network:";
  std::size_t shown = 0;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    if ((i < own_faults ? i : i - own_faults) >= most) continue;
    message += "\n  " + faults[i];
    ++shown;
  }
  if (shown < faults.size()) message += text("\n  and ", faults.size() - shown, " more");
  if (!wanted.empty() && !archive.tensors.contains(wanted[0].first)) {
    const auto others = prefixes_of(archive, wanted[0].first.substr(prefix.size()));
    if (!others.empty()) message += text("\nThe keys seem to have the prefix \"", others[0], '"');
  }
  throw ShapeError(message);
}

}  // namespace detail

/// Throws, naming the keys at fault, unless those that start with `prefix` are exactly the network's tensors, all
/// finite.
void check_state(const auto& net, const Archive& archive, const std::string& prefix = "") {
  std::vector<std::pair<std::string, Shape>> wanted;
  for_each_tensor_under(prefix, net,
                        [&](const std::string& key, const auto& tensor) { wanted.emplace_back(key, tensor.shape()); });
  detail::check_shapes(wanted, archive, prefix);
}

/// PyTorch's `load_state_dict`, of the keys that start with `prefix`. If it throws, the network is unchanged.
void load_state(auto& net, const Archive& archive, const std::string& prefix = "") {
  check_state(net, archive, prefix);
  for_each_tensor_under(prefix, net, [&]<class T, class Memory>(const std::string& key, Tensor<T, Memory>& tensor) {
    const auto stored = archive.tensors.at(key).values();
    Memory::upload(std::vector<T>(stored.begin(), stored.end()).data(), tensor.data(), tensor.size());
  });
}

/// The network `Net(arguments...)`, holding `weights`. With `state(other)` as the weights, this moves a network to
/// another back end.
template <class Net>
Net with_weights(const Archive& weights, auto&&... arguments) {
  Net net(arguments...);
  load_state(net, weights);
  return net;
}

}  // namespace mcdrop
