#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/cpu/winograd/transforms.hpp"

namespace mcdrop::cpu::winograd {

/// A' m A + bias for one channel of a block's tiles, into the first four rows of the strip.
template <int W>
MCDROP_INLINE inline void transform_outputs(Matrices from, Index tiles, float bias, float* strip) {
  for (Index tile = 0; tile < tiles; tile += W) {
    const auto columns = unrolled<6>([&](Index column) MCDROP_INLINE {
      auto m = load_line<W, 6>(from[column] + tile, 6 * from.pitch);
      if (column == 1) m[1] = m[1] + bias;  // The point (1, 1) reaches every pixel with the factor 1.
      return transform_output(m);
    });
    MCDROP_UNROLL
    for (Index row = 0; row < 4; ++row) {
      const auto m = unrolled<6>([&](Index column) MCDROP_INLINE { return columns[column][row]; });
      store_line(transpose_quads(transform_output(m)), strip + row * strip_pitch + strip_margin + 4 * tile, W);
    }
  }
}

/// Copies a span from the strip to its plane, and totals it on the way.
/// The same pixels of the plane at `upcoming` are fetched meanwhile.
template <int W>
MCDROP_INLINE inline Totals write_span(const float* strip, const Tiling& tiling, const Block::Span& span, float* plane,
                                       const float* upcoming) {
  const Index width = tiling.width, rows = std::min<Index>(4, tiling.height - span.top);
  const Index length = std::min(span.end, width) - span.begin;
  const float* from = strip + span.to_strip + span.begin;
  Index at = span.top * width + span.begin;
  ShiftedSums<W> sums(*from);
  for (Index row = 0; row < rows; ++row, from += strip_pitch, at += width) {
    for_each_vector<W>(length, [&](Index x, Index lanes) MCDROP_INLINE {
      const auto pixels = Floats<W>::load(from + x);
      __builtin_prefetch(upcoming + at + x, 1);
      pixels.store(plane + at + x, lanes);
      sums.add(pixels, lanes);
    });
  }
  return sums.totals(rows * length);
}

}  // namespace mcdrop::cpu::winograd
