#pragma once

// What the kernels share: reading a plane with its pending steps, and spreading items over threads.

#include <limits>

#include "mcdrop/backend/cpu/simd.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/backend/host/planes.hpp"

namespace mcdrop::cpu {

using Planes = host::Planes<float>;

/// An output for all channels of `shape`, in an array that it does not own.
inline Output<float> borrowed_output(const Shape& shape, const float* data) {
  return {shape, all_channels(shape), borrowed(data)};
}

/// A lower bound for x before it is multiplied by the slope. It keeps minus infinity times 0 from giving NaN.
inline float floor_under(float slope) { return slope == 0 ? 0 : -std::numeric_limits<float>::infinity(); }

/// Reads vectors from a plane. It applies the pending norm, activation and gain.
template <int W>
class Reader {
 public:
  MCDROP_INLINE explicit Reader(const host::Plane<float>& plane)
      : data_(plane.data),
        scale_(plane.pending.scale),
        shift_(plane.pending.shift),
        slope_(plane.pending.slope),
        floor_(floor_under(plane.pending.slope)) {}

  MCDROP_INLINE Floats<W> operator()(Index i) const {
    const auto y = mul_add(Floats<W>::load(data_ + i), scale_, shift_);
    return if_greater(y, 0.0F, y, max(floor_, y) * slope_);
  }

 private:
  const float* data_;
  Floats<W> scale_, shift_, slope_, floor_;
};

/// Calls kernel<W>(example, index) for `count` planes of every example. `cost`, the floats that one call handles,
/// decides how many threads are worth waking.
template <class Kernel>
void for_each_plane(Index examples, Index count, Index cost, Kernel kernel) {
  if (count == 0) return;
  run_parts(parts_for(examples * count, cost), examples * count, [&](int, Index begin, Index end) {
    vectorised([=]<int W>() MCDROP_INLINE {
      Index example = begin / count, index = begin % count;
      for (Index item = begin; item < end; ++item) {
        kernel.template operator()<W>(example, index);
        if (++index == count) index = 0, ++example;
      }
    });
  });
}

template <class Kernel>
void for_each_plane(const Planes& x, Kernel kernel) {
  for_each_plane(x.shape().batch(), x.count(), x.shape().plane_size(), kernel);
}

}  // namespace mcdrop::cpu
