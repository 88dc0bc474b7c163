#pragma once

#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

struct ResNetStage {
  Index channels = 32, stride = 1;

  bool operator==(const ResNetStage&) const = default;
};

struct ResNetOptions {
  Index inputs = 1, length = 256;  ///< An example is (inputs, length).
  Index outputs = 1;
  ResNetStage stem{32, 4};
  Index stem_kernel = 11;
  std::vector<ResNetStage> blocks{{32, 1}, {48, 2}};  ///< One residual block each.
  Index kernel = 5;
  std::vector<Index> hidden{256};  ///< The widths of the dense layers before the output.
  double dropout = 0.05;

  bool operator==(const ResNetOptions&) const = default;
};

}  // namespace mcdrop
