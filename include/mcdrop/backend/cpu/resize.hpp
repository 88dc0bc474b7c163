#pragma once

// Resizing lines and images: along each row, then between rows.

#include <algorithm>
#include <span>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

/// Linear interpolation of the row at `start` to twice its length. It may write 2W floats past the end.
template <int W>
MCDROP_INLINE inline void double_row(const host::Plane<float>& plane, Index start, Index length, float* to) {
  const Reader<W> in(plane);
  for (Index i = 0; i < length - 1; i += W) {
    const auto here = in(start + i), step = in(start + i + 1) - here;
    const auto [left, right] = zip(mul_add(step, 0.25F, here), mul_add(step, 0.75F, here));
    left.store(to + 2 * i + 1);
    right.store(to + 2 * i + 1 + W);
  }
  to[0] = plane[start];
  to[2 * length - 1] = plane[start + length - 1];
}

/// Any interpolation of the row at `start`. `spare` holds the row in between.
template <int W>
MCDROP_INLINE inline void stretch_row(const host::Plane<float>& plane, Index start, Index length,
                                      std::span<const Tap<float>> taps, float* spare, float* to) {
  const Reader<W> in(plane);
  for (Index i = 0; i < length; i += W) in(start + i).store(spare + i);
  for (const auto& [low, high, weight] : taps) *to++ = spare[low] + weight * (spare[high] - spare[low]);
}

inline void resize(const Value<float>& x, Interpolation method, const Output<float>& y) {
  const Planes planes(x);
  const Index length = x.shape.extent()[2], width = y.shape.extent()[2];
  const auto down = interpolation_taps<float>(method, x.shape.extent()[1], y.shape.extent()[1]);
  const auto across = interpolation_taps<float>(method, length, width);
  const bool doubles = method == Interpolation::linear && width == 2 * length;
  const Index pitch = round_up(std::max(width, length), max_width) + 2 * max_width, kept = 4;

  for_each_plane(x.shape.batch(), planes.count(), y.shape.plane_size(), [&]<int W>(Index n, Index k) MCDROP_INLINE {
    float* rows = scratch<struct ResizedRows>((kept + 1) * pitch);  // Input row r, resized, is at r % kept.
    const auto plane = planes(n, k);
    float* out = y.plane(n, k);
    Index next = 0;
    for (const auto& tap : down) {
      // One row ahead, so that its stores have landed before it is read.
      for (next = std::max(next, tap.low); next <= std::min(tap.high + 1, down.back().high); ++next) {
        float* row = rows + next % kept * pitch;
        doubles ? double_row<W>(plane, next * length, length, row)
                : stretch_row<W>(plane, next * length, length, across, rows + kept * pitch, row);
      }
      const float *low = rows + tap.low % kept * pitch, *high = rows + tap.high % kept * pitch;
      const Floats<W> weight = tap.weight;
      generate<W>(out, width, [&](Index i) MCDROP_INLINE {
        const auto first = Floats<W>::load(low + i);
        return mul_add(Floats<W>::load(high + i) - first, weight, first);
      });
      out += width;
    }
  });
}

inline void resize_gradient(const Value<float>& dy, Interpolation method, const Output<float>& dx) {
  const Planes gradients(dy);
  const Index height = dx.shape.extent()[1], length = dx.shape.extent()[2], width = dy.shape.extent()[2];
  const auto down = interpolation_taps<float>(method, height, dy.shape.extent()[1]);
  const auto across = interpolation_taps<float>(method, length, width);

  for_each_plane(gradients, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    using F = Floats<W>;
    float* rows = scratch<struct GatheredRows>(height * width);
    std::fill_n(rows, height * width, 0.0F);
    const float* from = gradients(n, k).data;
    const auto add_to = [&](float* row, float weight) MCDROP_INLINE {
      generate<W>(row, width,
                  [&](Index i) MCDROP_INLINE { return mul_add(F::load(from + i), weight, F::load(row + i)); });
    };
    for (const auto& [low, high, weight] : down) {
      add_to(rows + low * width, 1 - weight);
      add_to(rows + high * width, weight);
      from += width;
    }
    float* out = dx.plane(n, k);
    std::fill_n(out, height * length, 0.0F);
    for (Index row = 0; row < height; ++row, out += length) {
      for (const auto& [low, high, weight] : across) {
        out[low] += (1 - weight) * *rows;
        out[high] += weight * *rows++;
      }
    }
  });
}

}  // namespace mcdrop::cpu
