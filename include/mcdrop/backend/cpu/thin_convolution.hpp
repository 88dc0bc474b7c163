#pragma once

// A 1x1 convolution with very few outputs: memory sets its speed, so it reads its sources once, and in place.

#include <algorithm>
#include <array>
#include <optional>

#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

inline constexpr Index max_thin_outputs = 8;

inline bool is_thin(const Window& window, const Shape& x, const Shape& y) {
  return window == Window{} && y.channels() <= 3 && x.plane_size() >= 256;
}

/// The filter has at most `max_thin_outputs` outputs. With `odds`, y has twice the filter's channels, and its second
/// half gets odds * sum((w x)^2).
inline void convolve_thin(const Value<float>& x, const Filter<const float>& filter, std::optional<float> odds,
                          const Output<float>& y) {
  const MaskedPlanes planes(x);
  const Index size = y.shape.plane_size(), outputs = y.planes() / (odds ? 2 : 1), inputs = x.shape.channels();
  const Index piece =
      round_up(std::max<Index>(4096 / y.planes(), 512), max_width);  // Its sums stay in the first-level cache.
  for_each_plane(
      y.shape.batch(), divide_up(size, piece), piece * planes.count(), [&]<int W>(Index n, Index part) MCDROP_INLINE {
        using F = Floats<W>;
        const Index begin = part * piece, count = std::min(piece, size - begin);
        float* held = scratch<struct ThinPiece>(y.planes() * piece);
        const auto sums = [=](Index k) { return held + k * piece; };
        for (Index k = 0; k < y.planes(); ++k)
          std::fill_n(sums(k), piece, filter.bias && k < outputs ? filter.bias[y.channels[k]] : 0.0F);
        for (Index c = 0; c < planes.count(); c += 4) {
          std::array<std::array<float, 4>, max_thin_outputs> weights{};
          for (Index k = 0; k < outputs; ++k) {
            for (Index j = 0; j < 4 && c + j < planes.count(); ++j)
              weights[k][j] = filter.weight[y.channels[k] * inputs + planes.channels()[c + j]];
          }
          read_four<W>(planes, n, c, begin, count, 1,
                       [&, c, outputs, live = planes.count(), squares = odds.has_value()](
                           Index i, const Registers<W, 4>& four) MCDROP_INLINE {
                         for (Index k = 0; k < outputs; ++k) {
                           const auto [p, q, r, s] = unrolled<4>(
                               [&](Index j) MCDROP_INLINE { return c + j < live ? four[j] * weights[k][j] : F(); });
                           (F::load(sums(k) + i) + ((p + q) + (r + s))).store(sums(k) + i);
                           if (squares)
                             (F::load(sums(outputs + k) + i) + (mul_add(p, p, q * q) + mul_add(r, r, s * s)))
                                 .store(sums(outputs + k) + i);
                         }
                       });
        }
        for (Index k = 0; k < y.planes(); ++k) {
          const F factor = k < outputs ? 1 : *odds;
          generate<W>(y.plane(n, k) + begin, count,
                      [&](Index i) MCDROP_INLINE { return F::load(sums(k) + i) * factor; });
        }
      });
}

}  // namespace mcdrop::cpu
