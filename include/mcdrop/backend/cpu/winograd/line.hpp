#pragma once

#include <algorithm>
#include <cstdlib>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/line_transforms.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// The scheme for lines that keep their length, where an output reads `before` samples before its own and `after`
/// after it. It has the members that convolution.hpp asks for.
class LineScheme {
 public:
  /// The kernel is to be as nearly centred as its length allows.
  static bool fits(Index before, Index after) {
    return std::abs(before - after) <= 1 && before + after < max_line_taps;
  }

  LineScheme(Index before, Index after)
      : before_(before), taps_(before + 1 + after), matrices_(&LineTransforms::of(taps_)) {}

  Index points() const { return taps_ + 3; }
  Index taps() const { return taps_; }
  LineScheme reversed() const { return {taps_ - 1 - before_, before_}; }

  template <int W>
  MCDROP_INLINE void transform_kernel(const float* taps, Index stride, Matrices to) const {
    with_constant<1, max_line_taps>(
        taps_, [&]<int Taps>() MCDROP_INLINE { evaluate(matrices_->kernel, load_line<W, Taps>(taps, stride), to); });
  }

  template <int W>
  MCDROP_INLINE void restore_kernel(Matrices from, float* taps) const {
    store_line(combine<W, max_line_taps>(matrices_->kernel, from, 0), taps, W);
  }

  void transform_inputs(const Tiles& x, Matrices to) const {
    for_each_line(x, [*this, to, &block = x.block]<int W>(Index channel, const float* line) MCDROP_INLINE {
      with_constant<1, max_line_taps>(taps_, [&]<int Taps>() MCDROP_INLINE {
        with_constant<(Taps - 1) / 2, Taps / 2>(before_, [&]<int Before>() MCDROP_INLINE {
          for (Index tile = 0; tile < block.tiles; tile += W) {
            const float* first = line + 4 * tile;
            const auto own = transpose_quads(load_line<W, 4>(first, W));
            const auto samples = unrolled<Taps + 3>([&](Index i) MCDROP_INLINE {
              const Index at = i - Before;
              if (at < 0) return from_neighbour<-1, W>(own[at + 4], first[at]).masked(&block.has_left[tile]);
              if (at < 4) return own[at];
              return from_neighbour<1, W>(own[at - 4], first[4 * W + at - 4]).masked(&block.has_right[tile]);
            });
            evaluate(matrices_->input, samples, to + (channel * block.tiles + tile));
          }
        });
      });
    });
  }

  void transform_gradients(const Tiles& dy, Matrices to) const {
    for_each_line(dy, [*this, to, tiles = dy.block.tiles]<int W>(Index channel, const float* line) MCDROP_INLINE {
      for (Index tile = 0; tile < tiles; tile += W) {
        evaluate(matrices_->output, transpose_quads(load_line<W, 4>(line + 4 * tile, W)),
                 to + (channel * tiles + tile));
      }
    });
  }

  template <int W>
  MCDROP_INLINE void restore_outputs(Matrices from, float bias, float* samples) const {
    store_line(transpose_quads(combine<W, 4>(matrices_->output, from, bias)), samples, W);
  }

 private:
  /// to = matrix x
  template <int W, std::size_t N>
  MCDROP_INLINE void evaluate(const LineTransforms::Matrix& matrix, const Line<W, N>& x, Matrices to) const {
    for (Index point = 0; point < points(); ++point) {
      Floats<W> sum = x[0] * matrix[point][0];
      MCDROP_UNROLL
      for (std::size_t i = 1; i < N; ++i) sum = mul_add(x[i], matrix[point][i], sum);
      sum.store(to[point]);
    }
  }

  /// start + matrix' from
  template <int W, std::size_t N>
  MCDROP_INLINE Line<W, N> combine(const LineTransforms::Matrix& matrix, Matrices from, float start) const {
    auto sums = unrolled<N>([&](Index) MCDROP_INLINE { return Floats<W>(start); });
    for (Index point = 0; point < points(); ++point) {
      const auto x = Floats<W>::load(from[point]);
      MCDROP_UNROLL
      for (std::size_t i = 0; i < N; ++i) sums[i] = mul_add(x, matrix[point][i], sums[i]);
    }
    return sums;
  }

  /// visit<W>(channel, line) with each channel's tiles side by side, and its pending steps applied.
  template <class Visit>
  static void for_each_line(const Tiles& source, Visit visit) {
    float* strip = scratch_strip();
    vectorised([&, strip, visit]<int W>() MCDROP_INLINE {
      const Block& block = source.block;
      const Index length = block.tiling.width;
      const auto line = [&](Index channel) { return strip + channel % 2 * strip_pitch; };
      // One channel ahead, so that its stores have landed before it is read.
      for (Index c = source.begin; c <= source.end; ++c) {
        if (c < source.end) {
          for (const auto& span : block.spans) {
            const Reader<W> in(source.planes(span.example, c));
            float* to = line(c) + span.to_strip;
            const Index end = std::min(span.end + 4, length);
            for (Index x = std::max<Index>(span.begin - W, 0); x < end; x += W) in(x).first(length - x).store(to + x);
          }
          block.clear_spare_tiles<W>(line(c));
        }
        if (c > source.begin) visit.template operator()<W>(c - 1, line(c - 1));
      }
    });
  }

  Index before_, taps_;
  const LineTransforms* matrices_;
};

}  // namespace mcdrop::cpu::winograd
