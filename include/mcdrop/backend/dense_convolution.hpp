#pragma once

// A convolution as a vendor's library takes it: between dense arrays, and without a bias.

#include "mcdrop/backend/geometry.hpp"

namespace mcdrop {

/// Which array of y = convolve(x, w) is computed: y, the gradient of x, or the gradient of w.
enum class Direction { forward, backward_data, backward_filter };

struct DenseConvolution {
  Direction direction;
  Shape x, y;
  Window window;

  auto operator<=>(const DenseConvolution&) const = default;

  bool is_linear_layer() const { return window == Window{} && x.plane_size() == 1; }
};

}  // namespace mcdrop
