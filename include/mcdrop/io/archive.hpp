#pragma once

#include <map>
#include <string>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// What a model file holds: named tensors, and text about them.
struct Archive {
  std::map<std::string, Tensor<float>> tensors;
  std::map<std::string, std::string> metadata;
};

}  // namespace mcdrop
