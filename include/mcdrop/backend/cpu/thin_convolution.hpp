#pragma once

// A 1x1 convolution with very few outputs: memory sets its speed, so it reads its sources once, and in place.

#include <algorithm>
#include <optional>

#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

inline bool is_thin(const Window& window, const Shape& x, const Shape& y) {
  return window == Window{} && y.channels() <= 3 && x.plane_size() >= 256;
}

/// With `odds`, y has twice the filter's channels, and its second half gets odds * sum((w x)^2).
inline void convolve_thin(const Value<float>& x, const Filter<const float>& filter, std::optional<float> odds,
                          const Output<float>& y) {
  const MaskedPlanes planes(x);
  const Index size = y.shape.plane_size(), outputs = y.planes() / (odds ? 2 : 1), inputs = x.shape.channels();
  const Index piece =
      round_up(std::max<Index>(4096 / y.planes(), 512), max_width);  // Its sums stay in the first-level cache.
  for_each_plane(y.shape.batch(), divide_up(size, piece), piece * planes.count(),
                 [&]<int W>(Index n, Index part) MCDROP_INLINE {
                   using F = Floats<W>;
                   const Index begin = part * piece, count = std::min(piece, size - begin);
                   float* input = scratch<struct ThinPiece>((y.planes() + 1) * piece);
                   const auto sums = [&](Index k) { return input + (k + 1) * piece; };
                   for (Index k = 0; k < y.planes(); ++k)
                     std::fill_n(sums(k), piece, filter.bias && k < outputs ? filter.bias[y.channels[k]] : 0.0F);
                   for (Index c = 0; c < planes.count(); ++c) {
                     const float* upcoming = planes(n, std::min(c + 1, planes.count() - 1)).plane.data + begin;
                     planes(n, c).template read<W>(begin, count, [&](Index i, const F& some, Index) MCDROP_INLINE {
                       __builtin_prefetch(upcoming + i, 0, 2);
                       some.store(input + i);
                     });
                     for (Index k = 0; k < outputs; ++k) {
                       const F weight = filter.weight[y.channels[k] * inputs + planes.channels()[c]];
                       float *total = sums(k), *squares = odds ? sums(outputs + k) : nullptr;
                       for (Index i = 0; i < count; i += W) {
                         const F term = F::load(input + i) * weight;
                         (F::load(total + i) + term).store(total + i);
                         if (squares) mul_add(term, term, F::load(squares + i)).store(squares + i);
                       }
                     }
                   }
                   for (Index k = 0; k < y.planes(); ++k) {
                     const F factor = k < outputs ? 1 : *odds;
                     generate<W>(y.plane(n, k) + begin, count,
                                 [&](Index i) MCDROP_INLINE { return F::load(sums(k) + i) * factor; });
                   }
                 });
}

}  // namespace mcdrop::cpu
