#pragma once

// The index loops that an operation and its gradients share.

#include <array>
#include <cmath>

#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::host {

/// visit(position, its row-major index) for every position in `extent`.
template <class Visit>
void for_each_position(const Extent& extent, Visit visit) {
  Index index = 0;
  for (Index z = 0; z < extent[0]; ++z) {
    for (Index y = 0; y < extent[1]; ++y) {
      for (Index x = 0; x < extent[2]; ++x) visit(Extent{z, y, x}, index++);
    }
  }
}

/// visit(input index, kernel index) for the taps of one output position that lie inside the input.
template <class Visit>
void for_each_tap(const Window& window, const Extent& input, const Extent& position, Visit visit) {
  for_each_position(window.kernel, [&](const Extent& offset, Index tap) {
    Index index = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Index i =
          position[axis] * window.stride[axis] - window.padding[axis] + offset[axis] * window.dilation[axis];
      if (i < 0 || i >= input[axis]) return;
      index = index * input[axis] + i;
    }
    visit(index, tap);
  });
}

/// visit(output index, input index, kernel index) for every product of a convolution between two planes.
template <class Visit>
void for_each_product(const Window& window, const Shape& x, const Shape& y, Visit visit) {
  const Extent input = x.extent();
  for_each_position(y.extent(), [&](const Extent& position, Index out) {
    for_each_tap(window, input, position, [&](Index in, Index tap) { visit(out, in, tap); });
  });
}

/// visit(output index, input index, weight) for the linear map that pooling amounts to on this plane.
template <class T, class Plane, class Visit>
void for_each_pooled(const Pooling& pooling, const Plane& plane, const Shape& x, const Shape& y, Visit visit) {
  if (pooling.reduction != Reduction::maximum) {
    const T weight = T(1) / T(pooling.divisor());
    for_each_product(pooling.window, x, y, [&](Index out, Index in, Index) { visit(out, in, weight); });
    return;
  }
  const Extent input = x.extent();
  for_each_position(y.extent(), [&](const Extent& position, Index out) {
    Index best = -1;
    for_each_tap(pooling.window, input, position, [&](Index in, Index) {
      if (best < 0 || plane[in] > plane[best] || std::isnan(plane[in])) best = in;
    });
    visit(out, best, T(1));
  });
}

}  // namespace mcdrop::host
