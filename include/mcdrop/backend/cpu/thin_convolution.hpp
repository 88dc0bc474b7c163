#pragma once

// A 1x1 convolution with very few inputs or outputs: memory sets its speed, so it reads its sources in place.

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

inline bool is_thin(const Window& window, const Shape& x, const Shape& y) {
  return window == Window{} && std::min(x.channels(), y.channels()) <= 2 && x.plane_size() >= 256;
}

/// weight(output channel, input channel)
template <class Weight>
void mix_planes(const Planes& x, Weight weight, const float* bias, const Output<float>& y) {
  constexpr Index piece = 4096;  // Stays in the first-level cache while the inputs stream past.
  const Index size = y.shape.plane_size(), pieces = divide_up(size, piece);
  for_each_plane(
      y.shape.batch() * y.planes(), pieces, piece * x.count(), [&]<int W>(Index plane, Index i) MCDROP_INLINE {
        const Index n = plane / y.planes(), k = plane % y.planes(), begin = i * piece,
                    count = std::min(piece, size - begin);
        float* out = y.plane(n, k) + begin;
        std::fill_n(out, count, bias ? bias[y.channels[k]] : 0.0F);
        for (Index c = 0; c < x.count(); ++c) {
          const Reader<W> in(x(n, c));
          const Floats<W> factor = weight(y.channels[k], x.channels()[c]);
          generate<W>(out, count,
                      [&](Index j) MCDROP_INLINE { return mul_add(in(begin + j), factor, Floats<W>::load(out + j)); });
        }
      });
}

}  // namespace mcdrop::cpu
