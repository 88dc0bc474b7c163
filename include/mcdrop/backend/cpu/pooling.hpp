#pragma once

// Pooling that halves a line or an image.

#include <algorithm>
#include <array>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

inline bool halves(const Window& window, const Shape& x) {
  const Extent pairs{1, x.spatial_rank() == 2 ? 2 : 1, 2};
  return x.spatial_rank() <= 2 && window == Window{pairs, pairs};
}

/// The four inputs of W outputs from column `column` on, in row-major order. A line has its two inputs twice.
template <int W>
MCDROP_INLINE inline std::array<Floats<W>, 4> corners(const Reader<W>& in, const Extent& x, Index row, Index column) {
  const Index top = 2 * row * x[2] + 2 * column, bottom = x[1] > 1 ? top + x[2] : top;
  const auto upper = unzip(in(top), in(top + W)), lower = unzip(in(bottom), in(bottom + W));
  return {upper[0], upper[1], lower[0], lower[1]};
}

inline void halve(const Value<float>& x, Reduction reduction, const Output<float>& y) {
  const Planes planes(x);
  const Extent from = x.shape.extent(), to = y.shape.extent();
  for_each_plane(planes, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    const Reader<W> in(planes(n, k));
    for (Index row = 0; row < to[1]; ++row) {
      generate<W>(y.plane(n, k) + row * to[2], to[2], [&](Index column) MCDROP_INLINE {
        const auto [a, b, c, d] = corners(in, from, row, column);
        return reduction == Reduction::maximum ? max(max(a, b), max(c, d)) : (a + b + c + d) * 0.25F;
      });
    }
  });
}

/// Every channel of x is live. Of equal maxima, the first takes the gradient.
inline void halve_gradient(const Value<float>& x, Reduction reduction, const Value<float>& dy,
                           const Output<float>& dx) {
  const Planes planes(x), gradients(dy);
  const Extent from = x.shape.extent(), to = dy.shape.extent();
  const Index rows = from[1] > 1 ? 2 : 1;
  for_each_plane(planes, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    using F = Floats<W>;
    const Reader<W> in(planes(n, k));
    float* out = dx.plane(n, k);
    if (volume(from) != 2 * rows * volume(to)) std::fill_n(out, volume(from), 0.0F);
    for (Index row = 0; row < to[1]; ++row) {
      for_each_vector<W>(to[2], [&](Index column, Index lanes) MCDROP_INLINE {
        auto shares = corners(in, from, row, column);
        const F greatest = max(max(shares[0], shares[1]), max(shares[2], shares[3]));
        F rest = F::load(gradients(n, k).data + row * to[2] + column);
        MCDROP_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
          if (reduction == Reduction::average) {
            shares[corner] = rest * (0.5F / static_cast<float>(rows));
          } else {
            shares[corner] = if_greater(greatest, shares[corner], 0.0F, rest);
            rest = rest - shares[corner];
          }
        }
        for (Index r = 0; r < rows; ++r) {
          store_pair(zip(shares[2 * r], shares[2 * r + 1]), out + (2 * row + r) * from[2] + 2 * column, 2 * lanes);
        }
      });
    }
  });
}

}  // namespace mcdrop::cpu
