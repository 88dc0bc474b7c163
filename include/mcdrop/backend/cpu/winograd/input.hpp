#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/cpu/winograd/transforms.hpp"

namespace mcdrop::cpu::winograd {

/// The six rows of a span, with their pending steps, transformed down the columns into the strip.
/// The same pixels of the plane at `upcoming` are fetched meanwhile.
template <int W>
MCDROP_INLINE inline void read_span(const host::Plane<float>& plane, const float* upcoming, const Tiling& tiling,
                                    const Block::Span& span, float* strip) {
  const Reader<W> in(plane);
  const Index width = tiling.width, top = span.top - 1, height = tiling.height;
  const Index begin = std::max<Index>(span.begin - W, 0), end = std::min(span.end + 1, width);
  const bool inner = top >= 0 && top + 6 <= height;
  strip += span.to_strip;
  const auto column = [&](Index x, bool whole) MCDROP_INLINE {
    const auto pixels = unrolled<6>([&](Index r) MCDROP_INLINE {
      if (!whole && (top + r < 0 || top + r >= height)) return Floats<W>();
      const Index at = (top + r) * width + x;
      __builtin_prefetch(upcoming + at);
      return whole ? in(at) : in(at).first(width - x);
    });
    store_line(transform_input(pixels), strip + x, strip_pitch);
  };
  Index x = begin;
  for (const Index last = std::min(end - 1, width - W); inner && x <= last; x += W) column(x, true);
  for (; x < end; x += W) column(x, false);
}

/// B' d B for every live channel of a block's tiles.
template <int W>
MCDROP_INLINE inline void transform_inputs(const Planes& x, const Tiling& tiling, const Block& block, float* strip,
                                           Matrices to) {
  const Index tiles = block.tiles, count = x.count();
  for (Index c = 0; c < count; ++c) {
    for (const auto& span : block) {
      read_span<W>(x(span.example, c), x(span.example, std::min(c + 2, count - 1)).data, tiling, span, strip);
    }
    for (Index row = 0; row < 6; ++row) {
      for (Index tile = 0; tile < tiles; tile += W) {
        const float* pixels = strip + row * strip_pitch + strip_margin + 4 * tile;
        const auto d = transpose_quads(load_line<W, 4>(pixels, W));
        // Shifted by two pixels, a group of four ends with the pixel before the tile, or has the one after it third.
        const auto left = transpose_quads(load_line<W, 4>(pixels - 1, W))[0].masked(&block.has_left[tile]);
        const auto right = transpose_quads(load_line<W, 4>(pixels + 1, W))[3].masked(&block.has_right[tile]);
        store_line(transform_input<W>({left, d[0], d[1], d[2], d[3], right}), to[6 * row] + c * tiles + tile, to.pitch);
      }
    }
  }
}

}  // namespace mcdrop::cpu::winograd
