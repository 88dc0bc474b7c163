#pragma once

#include <algorithm>
#include <cstdlib>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/line_transforms.hpp"
#include "mcdrop/backend/cpu/winograd/moves.hpp"

namespace mcdrop::cpu::winograd {

/// The scheme for lines that keep their length, where an output reads `before` samples before its own and `after`
/// after it. It has the members that convolution.hpp asks for.
class LineScheme {
 public:
  /// Whether the kernel is short enough, and as nearly centred as its length allows.
  static bool fits(Index before, Index after) {
    return std::abs(before - after) <= 1 && before + after < max_line_taps;
  }

  LineScheme(Index before, Index after)
      : before_(before), taps_(before + 1 + after), matrices_(&LineTransforms::of(taps_)) {}

  Index points() const { return taps_ + 3; }
  Index taps() const { return taps_; }
  static constexpr Index layers() { return 1; }
  LineScheme reversed() const { return {taps_ - 1 - before_, before_}; }

  template <int W>
  MCDROP_INLINE void transform_kernel(const float* taps, Index stride, Matrices to) const {
    with_constant<1, max_line_taps>(taps_, [&]<int Taps>() MCDROP_INLINE {
      evaluate(matrices_->kernel, Taps + 3, load_registers<W, Taps>(taps, stride), to);
    });
  }

  template <int W>
  MCDROP_INLINE void restore_kernel(Matrices from, float* taps) const {
    with_constant<1, max_line_taps>(taps_, [&]<int Taps>() MCDROP_INLINE {
      store_registers(combine<W, Taps>(matrices_->kernel, Taps + 3, from, 0), taps, W);
    });
  }

  void transform_inputs(const Tiles& x, Matrices to) const {
    for_each_line(x, [*this, to, &block = x.block]<int W>(Index channel, const float* line) MCDROP_INLINE {
      with_constant<1, max_line_taps>(taps_, [&]<int Taps>() MCDROP_INLINE {
        with_constant<(Taps - 1) / 2, Taps / 2>(before_, [&]<int Before>() MCDROP_INLINE {
          for (Index tile = 0; tile < block.tiles; tile += W) {
            const float* first = line + 4 * tile;
            const auto own = transpose_quads(load_registers<W, 4>(first, W));
            const auto samples = unrolled<Taps + 3>([&](Index i) MCDROP_INLINE {
              const Index at = i - Before;
              if (at < 0) return from_neighbour<-1, W>(own[at + 4], first[at]).masked(&block.has_left[tile]);
              if (at < 4) return own[at];
              return from_neighbour<1, W>(own[at - 4], first[4 * W + at - 4]).masked(&block.has_right[tile]);
            });
            evaluate(matrices_->input, Taps + 3, samples, to + (channel * block.tiles + tile));
          }
        });
      });
    });
  }

  void transform_gradients(const Tiles& dy, Matrices to) const {
    for_each_line(dy, [*this, to, tiles = dy.block.tiles]<int W>(Index channel, const float* line) MCDROP_INLINE {
      for (Index tile = 0; tile < tiles; tile += W) {
        evaluate(matrices_->output, points(), transpose_quads(load_registers<W, 4>(line + 4 * tile, W)),
                 to + (channel * tiles + tile));
      }
    });
  }

  template <int W>
  MCDROP_INLINE void restore_outputs(Matrices from, float bias, float* samples) const {
    with_constant<4, max_line_points>(points(), [&]<int Points>() MCDROP_INLINE {
      store_registers(transpose_quads(combine<W, 4>(matrices_->output, Points, from, bias)), samples, W);
    });
  }

 private:
  // Points j and n - j are mirror images, so their rows differ only in the sign of every other term, counted from the
  // last. That halves the products of both functions below.
  static constexpr bool has_mirror(Index point, Index points) { return point > 0 && 2 * point < points; }

  /// to = matrix x
  template <int W, std::size_t N>
  MCDROP_INLINE static void evaluate(const LineTransforms::Matrix& matrix, Index points, const Registers<W, N>& x,
                                     Matrices to) {
    MCDROP_UNROLL
    for (Index point = 0; point <= points / 2; ++point) {
      Registers<W, 2> sums;
      MCDROP_UNROLL
      for (std::size_t i = 0; i < N; ++i) {
        Floats<W>& sum = sums[(N - 1 - i) % 2];
        sum = i < 2 ? x[i] * matrix[point][i] : mul_add(x[i], matrix[point][i], sum);
      }
      (sums[0] + sums[1]).store(to[point]);
      if (has_mirror(point, points)) (sums[0] - sums[1]).store(to[points - point]);
    }
  }

  /// start + matrix' from
  template <int W, std::size_t N>
  MCDROP_INLINE static Registers<W, N> combine(const LineTransforms::Matrix& matrix, Index points, Matrices from,
                                               float start) {
    auto sums = unrolled<N>([&](Index) MCDROP_INLINE { return Floats<W>(start); });
    MCDROP_UNROLL
    for (Index point = 0; point <= points / 2; ++point) {
      const auto x = Floats<W>::load(from[point]);
      Registers<W, 2> both{x, x};
      if (has_mirror(point, points)) {
        const auto mirrored = Floats<W>::load(from[points - point]);
        both = {x + mirrored, x - mirrored};
      }
      MCDROP_UNROLL
      for (std::size_t i = 0; i < N; ++i) sums[i] = mul_add(both[(N - 1 - i) % 2], matrix[point][i], sums[i]);
    }
    return sums;
  }

  /// visit<W>(channel, line) with each channel's tiles side by side, and its pending steps applied.
  template <class Visit>
  static void for_each_line(const Tiles& source, Visit visit) {
    float* strip = scratch_strip();
    const auto moves = line_input_moves(source.block, vector_width());
    vectorised([&, strip, moves, visit]<int W>() MCDROP_INLINE {
      const auto line = [&](Index channel) { return strip + channel % 2 * strip_pitch; };
      // Each channel is copied one iteration early, so that its stores have completed before it is read.
      for (Index c = source.begin; c <= source.end; ++c) {
        if (c < source.end) {
          const auto channel = source.planes.channel(c);
          for (const Move& move : moves) {
            Reader<W>(channel(move.example))(move.in_plane).first(move.lanes).store(line(c) + move.in_strip);
          }
          source.block.clear_spare_tiles<W>(line(c));
        }
        if (c > source.begin) visit.template operator()<W>(c - 1, line(c - 1));
      }
    });
  }

  Index before_, taps_;
  const LineTransforms* matrices_;
};

}  // namespace mcdrop::cpu::winograd
