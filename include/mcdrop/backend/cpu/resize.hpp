#pragma once

// Resizing one axis after another: along each row, then between rows, then between the slices of a volume.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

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

/// Any interpolation of the row at `start`, whose first `kept` samples stay in place. `spare` holds the row in between.
template <int W>
MCDROP_INLINE inline void stretch_row(const host::Plane<float>& plane, Index start, Index length,
                                      std::span<const Tap<float>> taps, Index kept, float* spare, float* to) {
  const Reader<W> in(plane);
  for (Index i = 0; i < length; i += W) in(start + i).store(spare + i);
  to = std::copy_n(spare, kept, to);
  for (const auto& [low, high, weight] : taps.subspan(kept)) *to++ = spare[low] + weight * (spare[high] - spare[low]);
}

/// The parts, rows or slices, that are held at a time while interpolating between them.
inline constexpr Index held_parts = 4;

/// Interpolates between parts of `size` floats. make(i, to) writes input part i into one of `held`, `pitch` apart.
template <int W, class Make>
MCDROP_INLINE inline void blend_parts(std::span<const Tap<float>> taps, Index size, float* held, Index pitch, Make make,
                                      float* out) {
  std::array<Index, held_parts> parts{-1, -1, -1, -1};
  for (std::size_t i = 0; i < taps.size(); ++i, out += size) {
    const auto& [low, high, weight] = taps[i];
    // Each part is made one turn early, so that its stores have landed before it is read.
    const Index last = i + 1 < taps.size() ? std::clamp(taps[i + 1].high, high, high + 1) : high;
    for (Index part = low; part <= last; ++part) {
      if (std::exchange(parts[part % held_parts], part) != part) make(part, held + part % held_parts * pitch);
    }
    const float *first = held + low % held_parts * pitch, *second = held + high % held_parts * pitch;
    generate<W>(out, size, [&, share = Floats<W>(weight)](Index j) MCDROP_INLINE {
      const auto base = Floats<W>::load(first + j);
      return mul_add(Floats<W>::load(second + j) - base, share, base);
    });
  }
}

/// The transpose of `blend_parts`: `parts` sums of `size` floats.
template <int W>
MCDROP_INLINE inline void unblend_parts(std::span<const Tap<float>> taps, Index size, const float* from, Index parts,
                                        float* sums) {
  using F = Floats<W>;
  std::fill_n(sums, parts * size, 0.0F);
  const auto add_to = [&](float* sum, float weight) MCDROP_INLINE {
    generate<W>(sum, size, [&](Index i) MCDROP_INLINE { return mul_add(F::load(from + i), weight, F::load(sum + i)); });
  };
  for (const auto& [low, high, weight] : taps) {
    add_to(sums + low * size, 1 - weight);
    add_to(sums + high * size, weight);
    from += size;
  }
}

inline void resize(const Value<float>& x, Interpolation method, const Output<float>& y) {
  const Planes planes(x);
  const Extent from = x.shape.extent(), to = y.shape.extent();
  const auto taps = interpolation_taps<float>(method, from, to);
  const Index length = from[2], width = to[2], area = to[1] * width;
  const Index kept = method == Interpolation::mirror ? std::min(length, width) : 0;
  const bool doubles = method == Interpolation::linear && width == 2 * length, flat = from[0] == 1 && to[0] == 1;
  const Index pitch = round_up(std::max(width, length), max_width) + 2 * max_width;

  for_each_plane(x.shape.batch(), planes.count(), y.shape.plane_size(), [&]<int W>(Index n, Index k) MCDROP_INLINE {
    float* rows = scratch<struct ResizedRows>((held_parts + 1) * pitch);
    const auto plane = planes(n, k);
    const auto resize_slice = [&](Index slice, float* out) MCDROP_INLINE {
      const auto resize_row = [&](Index row, float* line) MCDROP_INLINE {
        const Index start = (slice * from[1] + row) * length;
        doubles ? double_row<W>(plane, start, length, line)
                : stretch_row<W>(plane, start, length, taps[2], kept, rows + held_parts * pitch, line);
      };
      blend_parts<W>(taps[1], width, rows, pitch, resize_row, out);
    };
    if (flat) return resize_slice(0, y.plane(n, k));
    blend_parts<W>(taps[0], area, scratch<struct ResizedSlices>(held_parts * area), area, resize_slice, y.plane(n, k));
  });
}

inline void resize_gradient(const Value<float>& dy, Interpolation method, const Output<float>& dx) {
  const Planes gradients(dy);
  const Extent from = dx.shape.extent(), to = dy.shape.extent();
  const auto taps = interpolation_taps<float>(method, from, to);
  const Index area = to[1] * to[2];

  for_each_plane(gradients, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    const float* slices = gradients(n, k).data;
    if (from[0] > 1 || to[0] > 1) {
      float* sums = scratch<struct GatheredSlices>(from[0] * area);
      unblend_parts<W>(taps[0], area, std::exchange(slices, sums), from[0], sums);
    }
    float* out = dx.plane(n, k);
    std::fill_n(out, volume(from), 0.0F);
    for (Index slice = 0; slice < from[0]; ++slice) {
      float* rows = scratch<struct GatheredRows>(from[1] * to[2]);
      unblend_parts<W>(taps[1], to[2], slices + slice * area, from[1], rows);
      for (Index row = 0; row < from[1]; ++row, out += from[2]) {
        for (const auto& [low, high, weight] : taps[2]) {
          out[low] += (1 - weight) * *rows;
          out[high] += weight * *rows++;
        }
      }
    }
  });
}

}  // namespace mcdrop::cpu
