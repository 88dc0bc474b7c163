#pragma once

#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cuda {

/// Which array of y = convolve(x, w) is written. For x and w, the other two give its gradient.
enum class Unknown { y, x, w };

/// A convolution of dense arrays, without a bias.
struct Problem {
  Unknown unknown;
  Shape x, y;
  Window window;

  bool is_linear_layer() const { return window == Window{} && x.plane_size() == 1; }
};

/// The two known arrays, in the order (x, w), (w, y) or (x, y), and the unknown one.
struct Operands {
  const float *first, *second;
  float* result;
};

}  // namespace mcdrop::cuda
