#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/direct/layout.hpp"

namespace mcdrop::cpu::direct {

/// Cuts the packed line of a band into register tiles, a strip of them at a time, and says where each one's results
/// belong in the output.
class Strips {
 public:
  /// A copy of up to one vector from a tile's row, in which the phases along the last axis are interleaved.
  struct Move {
    Index from, to, count;
  };

  struct Tile {
    Index start, length;  ///< Its positions in the packed line, which fill up to three vectors.
    Index phase;          ///< The first of its output phases, which differ only along the last axis.
    Index straight;       ///< Where it starts in a plane, if it is one straight run of the output, and otherwise -1.
    Index first_move, moves;
  };

  Strips(const Layout& layout, const Layout::Band& band, Index width)
      : layout_(layout),
        band_(band),
        width_(width),
        by_rows_(band.count[2] > width && 16 * round_up(band.count[2], width) <= 17 * layout.pitch[1]) {}

  /// Moves on to a strip of about so many positions. False if none is left.
  bool next(Index positions) {
    tiles_.clear();
    moves_.clear();
    for (const Index end = offset() + positions; at_[0] < band_.count[0] && offset() < end;) add_tile();
    return !tiles_.empty();
  }

  std::span<const Tile> tiles() const { return tiles_; }
  std::span<const Move> moves_of(const Tile& tile) const {
    return std::span(moves_).subspan(tile.first_move, tile.moves);
  }

  /// Once this strip is done, all of the band's output before this element of a plane has been written.
  Index written() const {
    Extent at = at_;
    if (at[0] == band_.count[0]) at = {}, at[layout_.banded] = band_.count[layout_.banded];
    Index element = 0;
    bool in_order = true;  // Past an axis with phases, the outputs are not written in order.
    for (int axis = 0; axis < 3; ++axis) {
      const Axis& along = layout_.axes[axis];
      element = element * along.outputs + (in_order ? std::min(output(axis, at), along.outputs) : 0);
      in_order &= along.taps.size() == 1;
    }
    return element;
  }

 private:
  /// The positions of a tile that lie in one row.
  struct Piece {
    Extent at;
    Index from, count;
  };

  Index offset() const { return at_[0] * layout_.pitch[0] + at_[1] * layout_.pitch[1] + at_[2]; }
  Index output(int axis, const Extent& at) const {
    return (band_.first[axis] + at[axis]) * layout_.axes[axis].output_step;
  }

  /// A tile starts at the first position that is not done. One that ends a row or the band is not to be a single
  /// vector.
  void add_tile() {
    const Index band_end =
        (band_.count[0] - 1) * layout_.pitch[0] + (band_.count[1] - 1) * layout_.pitch[1] + band_.count[2];
    const Index start = offset(), left = by_rows_ ? band_.count[2] - at_[2] : band_end - start, most = 3 * width_;
    const Index end = start + (left > most + width_ ? most : left > most ? 2 * width_ : left);
    pieces_.clear();
    while (at_[0] < band_.count[0] && offset() < end) {
      const Index count = std::min(band_.count[2] - at_[2], end - offset());
      pieces_.push_back({at_, offset() - start, count});
      at_[2] += count;
      for (int axis = 2; axis > 0 && at_[axis] == band_.count[axis]; --axis) at_[axis] = 0, ++at_[axis - 1];
    }
    const Index length = pieces_.back().from + pieces_.back().count;
    const auto& [depth, height, width] = layout_.axes;
    if (pieces_.size() == 1 && depth.output_step * height.output_step * width.output_step == 1) {
      const Extent& at = pieces_.front().at;
      return tiles_.push_back(
          {start, length, 0, (output(0, at) * height.outputs + output(1, at)) * width.outputs + output(2, at), 0, 0});
    }
    const Extent phases = layout_.phases();
    for (Index z = 0; z < phases[0]; ++z) {
      for (Index y = 0; y < phases[1]; ++y) {
        const Index first = std::ssize(moves_);
        for (const Piece& piece : pieces_) add_moves(piece, output(0, piece.at) + z, output(1, piece.at) + y);
        tiles_.push_back({start, length, (z * phases[1] + y) * phases[2], -1, first, std::ssize(moves_) - first});
      }
    }
  }

  void add_moves(const Piece& piece, Index slice, Index row) {
    const auto& [depth, height, width] = layout_.axes;
    if (slice >= depth.outputs || row >= height.outputs) return;
    const Index column = output(2, piece.at),
                length = std::min(piece.count * width.output_step, width.outputs - column);
    const Index to = (slice * height.outputs + row) * width.outputs + column;
    for (Index i = 0; i < length; i += width_)
      moves_.push_back({piece.from * width.output_step + i, to + i, std::min(width_, length - i)});
  }

  const Layout& layout_;
  Layout::Band band_;
  Index width_;
  bool by_rows_;  // Rows fill their vectors so well that no tile need go on into the next.
  Extent at_{};   // The first position of the band that no strip has taken.
  std::vector<Piece> pieces_;
  std::vector<Tile> tiles_;
  std::vector<Move> moves_;
};

}  // namespace mcdrop::cpu::direct
