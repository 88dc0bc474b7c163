#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/cpu/winograd/transforms.hpp"

namespace mcdrop::cpu::winograd {

/// The six rows of a span, with their pending steps, transformed down the columns into the strip.
/// The same pixels of the plane at `upcoming` are fetched meanwhile.
template <class Transform, int W>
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
    store_line(Transform::of(pixels), strip + x, strip_pitch);
  };
  Index x = begin;
  for (const Index last = std::min(end - 1, width - W); inner && x <= last; x += W) column(x, true);
  for (; x < end; x += W) column(x, false);
}

/// The 6x6 pixels round each tile of a block, transformed along both axes, for the live channels begin, ..., end - 1.
template <class Transform>
void transform_tiles(const Planes& x, Index begin, Index end, const Tiling& tiling, const Block& block, Matrices to) {
  float* strip = scratch_strip();
  vectorised([&, to, strip]<int W>() MCDROP_INLINE {
    const Index tiles = block.tiles;
    for (Index c = begin; c < end; ++c) {
      for (const auto& span : block) {
        read_span<Transform, W>(x(span.example, c), x(span.example, std::min(c + 2, end - 1)).data, tiling, span,
                                strip);
      }
      for (Index row = 0; row < 6; ++row) {
        float* line = strip + row * strip_pitch + strip_margin;
        for (Index spare = 4 * block.count; spare < 4 * tiles; spare += W) Floats<W>().store(line + spare);
        for (Index tile = 0; tile < tiles; tile += W) {
          const float* pixels = line + 4 * tile;
          const auto d = transpose_quads(load_line<W, 4>(pixels, W));
          const auto left = transpose_quads(load_line<W, 4>(pixels - 1, W))[0].masked(&block.has_left[tile]);
          const auto right = transpose_quads(load_line<W, 4>(pixels + 1, W))[3].masked(&block.has_right[tile]);
          store_line(Transform::template of<W>({left, d[0], d[1], d[2], d[3], right}), to[6 * row] + c * tiles + tile,
                     to.pitch);
        }
      }
    }
  });
}

}  // namespace mcdrop::cpu::winograd
