#pragma once

#include <map>
#include <string>
#include <vector>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// What a model file holds: named tensors, and text about them.
struct Archive {
  std::map<std::string, Tensor<float>> tensors;
  std::map<std::string, std::string> metadata;

  /// An entry of the metadata, or empty text if there is none.
  std::string entry(const std::string& key) const { return metadata.contains(key) ? metadata.at(key) : ""; }
};

/// The prefixes of the archive's keys that end in `key`: "" for the key itself, or one such as "model.".
inline std::vector<std::string> prefixes_of(const Archive& archive, const std::string& key) {
  std::vector<std::string> prefixes;
  for (const auto& [stored, tensor] : archive.tensors) {
    if (stored == key || stored.ends_with('.' + key)) prefixes.push_back(stored.substr(0, stored.size() - key.size()));
  }
  return prefixes;
}

}  // namespace mcdrop
