#pragma once

// The copies between a block's strip and its planes are the same for every channel. Listed once, they become one flat
// loop, where loops over spans, rows and vectors would each run only a few times on small planes.

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// The copy of one vector between a plane and the strip. Its first `lanes` lanes lie inside the row.
struct Move {
  int example, in_plane, in_strip, lanes;
};

/// The moves of a block's own pixels, example by example.
class OutputMoves {
 public:
  /// The moves are valid until this thread makes another OutputMoves.
  OutputMoves(const Block& block, Index width) {
    moves_.clear();
    ends_.assign(1, 0);
    for (const auto& span : block.spans) {
      if (!moves_.empty() && moves_.back().example != span.example) ends_.push_back(moves_.size());
      const Index end = std::min(span.end, block.tiling.width);
      for (Index row = 0; row < std::min<Index>(4, block.tiling.height - span.top); ++row) {
        for (Index x = span.begin; x < end; x += width) {
          moves_.push_back(
              {static_cast<int>(span.example),
               static_cast<int>((span.slice * block.tiling.height + span.top + row) * block.tiling.width + x),
               static_cast<int>(row * strip_pitch + span.to_strip + x), static_cast<int>(std::min(width, end - x))});
        }
      }
    }
    ends_.push_back(moves_.size());
  }

  std::span<const Move> all() const { return moves_; }
  Index examples() const { return std::ssize(ends_) - 1; }
  std::span<const Move> of(Index i) const { return all().subspan(ends_[i], ends_[i + 1] - ends_[i]); }

 private:
  template <class T>
  static std::vector<T>& reused() {
    thread_local std::vector<T> list;
    return list;
  }

  std::vector<Move>& moves_ = reused<Move>();
  std::vector<std::size_t>& ends_ = reused<std::size_t>();
};

/// The moves of a block of lines, with the neighbours of its first and last tiles. A later move may overwrite an
/// earlier one.
inline std::span<const Move> line_input_moves(const Block& block, Index width) {
  thread_local std::vector<Move> moves;
  moves.clear();
  const Index length = block.tiling.width;
  for (const auto& span : block.spans) {
    for (Index x = std::max<Index>(span.begin - width, 0); x < std::min(span.end + 4, length); x += width) {
      moves.push_back({static_cast<int>(span.example), static_cast<int>(x), static_cast<int>(span.to_strip + x),
                       static_cast<int>(std::min(width, length - x))});
    }
  }
  return moves;
}

}  // namespace mcdrop::cpu::winograd
