#pragma once

// Vectors run along the tiles, never along the channels, so any number of live channels fills them.
// The tiles of all rows and examples are numbered in one sequence, and worked on in blocks that stay in cache.

#include <algorithm>
#include <array>

#include <cstdint>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"

namespace mcdrop::cpu::winograd {

/// Tiles of 4x4 pixels. A line is an image of one row, and a volume is a stack of images.
struct Tiling {
  Index depth, height, width;  ///< A plane's size in pixels.
  Index rows, columns;         ///< A plane's size in tiles.
  Index count;                 ///< The number of tiles in the whole batch.

  explicit Tiling(const Shape& shape)
      : depth(shape.extent()[0]),
        height(shape.extent()[1]),
        width(shape.extent()[2]),
        rows(divide_up(height, 4)),
        columns(divide_up(width, 4)),
        count(shape.batch() * depth * rows * columns) {}
};

inline constexpr Index max_block_tiles = 128, max_taps = 9;

/// `transpose_quads` deals the consecutive tiles of a vector out to its groups of four lanes, one to each in turn.
constexpr Index lane_of(Index tile, Index width) { return tile % (width / 4) * 4 + tile / (width / 4); }

/// Gives each tile the value of x at the tile `Step` further on, or `outside` if that tile is not in the vector.
template <int Step, int W>
MCDROP_INLINE inline Floats<W> from_neighbour(const Floats<W>& x, const Floats<W>& outside) {
  return shuffle(x, outside, [](int lane) {
    const int tile = lane % 4 * (W / 4) + lane / 4 + Step;
    return tile < 0 || tile >= W ? W + lane : static_cast<int>(lane_of(tile, W));
  });
}

/// A strip is a scratch buffer in which a block's tiles lie side by side. Its margins absorb vectors that overrun.
inline constexpr Index strip_margin = 2 * max_width, strip_pitch = 4 * max_block_tiles + 3 * max_width;

inline float* scratch_strip() { return scratch<struct Strip>(6 * strip_pitch) + strip_margin; }

/// Consecutive tiles.
struct Block {
  /// The block's tiles that lie in one row of tiles.
  struct Span {
    Index example, slice, top;  ///< `top` is the first row of pixels.
    Index begin, end;           ///< Columns of pixels, multiples of 4. The end may lie past the image's.
    Index to_strip;             ///< Column c is at c + to_strip in the strip.
  };

  Tiling tiling;
  Index count;
  Index tiles;  ///< The count, rounded up to whole vectors.
  std::vector<Span> spans;
  /// All ones for the tiles that have a neighbour on that side, in the order of the lanes.
  std::array<std::uint32_t, max_block_tiles> has_left, has_right;

  Block(const Tiling& of, Index first, Index most, Index width)
      : tiling(of), count(std::clamp<Index>(of.count - first, 0, most)), tiles(round_up(count, width)) {
    const auto lane = [width](Index tile) { return tile / width * width + lane_of(tile % width, width); };
    has_left.fill(~0U);
    has_right.fill(~0U);
    if (count < tiles) has_left[lane(count)] = has_right[lane(tiles - 1)] = 0;
    Index row = first / tiling.columns, column = first % tiling.columns;
    spans.reserve(count / tiling.columns + 2);
    for (Index done = 0; done < count; ++row, column = 0) {
      const Index last = std::min(tiling.columns, column + count - done);
      const Index image = row / tiling.rows;
      spans.push_back({image / tiling.depth, image % tiling.depth, 4 * (row % tiling.rows), 4 * column, 4 * last,
                       4 * (done - column)});
      if (column == 0) has_left[lane(done)] = 0;
      done += last - column;
      if (last == tiling.columns) has_right[lane(done - 1)] = 0;
    }
  }

  /// Zeros the pixels of the tiles that only fill the last vector, in one row of the strip.
  template <int W>
  MCDROP_INLINE void clear_spare_tiles(float* row) const {
    for (Index x = 4 * count; x < 4 * tiles; x += W) Floats<W>().store(row + x);
  }
};

/// A block's tiles in the inputs begin, ..., end - 1. Each live channel is one input for each layer of the kernel.
struct Tiles {
  const Planes& planes;
  Index begin, end;
  const Block& block;
};

/// A matrix, such as (channels, tiles), for each point.
struct Matrices {
  float* data;
  Index pitch;  ///< From one point's matrix to the next.

  float* operator[](Index point) const { return data + point * pitch; }
  Matrices operator+(Index offset) const { return {data + offset, pitch}; }
};

/// The three sets of matrices that a thread holds.
struct PerKernel;
struct PerInput;
struct PerOutput;

/// The pitch is an odd number of cache lines, so that the matrices do not compete for the same cache sets.
template <class Tag>
Matrices scratch_matrices(Index points, Index floats) {
  const Index pitch = round_up(floats, 2 * max_width) + max_width;
  return {scratch<Tag>(points * pitch), pitch};
}

}  // namespace mcdrop::cpu::winograd
