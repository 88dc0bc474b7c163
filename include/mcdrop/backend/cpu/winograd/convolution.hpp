#pragma once

// Convolution by Winograd's minimal filtering: transform kernels and input tiles, multiply at each point, restore.
//
// A scheme knows the transforms for one kind of kernel. With a lane for each kernel or tile, it has
//   points(), taps(), layers()                a kernel is so many layers of so many taps
//   transform_kernel<W>(taps, stride, to)     and, for gradients, restore_kernel<W>(from, taps)
//   transform_inputs(tiles, to)               and, for gradients, transform_gradients(tiles, to)
//   restore_outputs<W>(from, bias, strip)

#include <algorithm>
#include <vector>

#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/winograd/moves.hpp"
#include "mcdrop/backend/cpu/winograd/prefetch.hpp"
#include "mcdrop/backend/cpu/winograd/products.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// The kernels of a weight (outputs, inputs, taps), and its bias.
struct Kernels {
  const float* weight;
  Index inputs;
  const float* bias = nullptr;
  bool transposed = false;  ///< For the input's gradient: outputs and inputs change places, and the taps run backwards.
};

/// One convolution by a scheme. It applies the input's pending steps as it reads, and takes statistics as it writes.
template <class Scheme>
class Convolution {
 public:
  Convolution(const Scheme& scheme, const Value<float>& x, const Kernels& kernels, const Output<float>& y)
      : scheme_(scheme), x_(x), kernels_(kernels), y_(y), tiling_(y.shape) {}

  void run() {
    tiling_.count <= few_tiles ? split_by_outputs() : split_by_tiles();
    if (y_.statistics) write_statistics();
  }

 private:
  static constexpr Index few_tiles = 64;
  /// A block of tiles is as wide as one register tile.
  static constexpr Index block_tiles = 48;

  /// A range among the output channels that are kept.
  struct Range {
    Index begin, end;
  };

  /// All kernels are transformed first, and then one block of tiles after another goes through them.
  void split_by_tiles() {
    const Index inputs = inputs_, outputs = y_.planes(), points = scheme_.points();
    const Matrices u = scratch_matrices<PerKernel>(points, round_up(outputs, width_) * inputs);
    const Index groups = divide_up(outputs, width_);
    run_parts(parts_for(groups, points * width_ * inputs), groups, [&](int, Index begin, Index end) {
      for (Index k = begin * width_; k < end * width_; k += width_) transform_kernels(k, u + k * inputs);
    });

    // Statistics are summed by block, so then the blocks must be the same for any number of threads.
    const Index unit = y_.statistics ? block_tiles : width_, units = divide_up(tiling_.count, unit);
    const int parts = parts_for(units, points * unit * (inputs + outputs));
    prepare_totals(parts);
    run_parts(parts, units, [&](int part, Index begin, Index end) {
      const Index last = end * unit;
      const Index step = !y_.statistics && (end - begin) * unit <= max_block_tiles ? max_block_tiles : block_tiles;
      const auto block_at = [&](Index first) {
        return Block(tiling_, first, std::clamp<Index>(last - first, 0, step), width_);
      };
      thread_local PrefetchList lines;
      Block block = block_at(begin * unit);
      for (Index first = begin * unit; first < last; first += step) {
        Block next = block_at(first + step);
        const Matrices v = transform_inputs(block);
        lines.add(block, 0, 0, outputs, [&](Index n, Index k) { return y_.plane(n, k); });
        lines.add(next, 1, scheme_.layers() / 2, x_.count(), [&](Index n, Index c) { return x_(n, c).data; });
        write_outputs(u, v, block, {0, outputs}, lines, part);
        block = std::move(next);
      }
    });
  }

  /// With few tiles the kernels are the bulk, so they are transformed a few at a time, and never leave the cache.
  void split_by_outputs() {
    const Index inputs = inputs_, outputs = y_.planes(), points = scheme_.points();
    const Index groups = divide_up(outputs, width_);
    const Block block(tiling_, 0, tiling_.count, width_);
    const Matrices v = transform_inputs(block);
    prepare_totals(1);
    run_parts(parts_for(groups, points * width_ * inputs), groups, [&](int, Index begin, Index end) {
      const Matrices u = scratch_matrices<PerKernel>(points, width_ * inputs);
      PrefetchList none;
      for (Index k = begin * width_; k < end * width_; k += width_) {
        transform_kernels(k, u);
        write_outputs(u, v, block, {k, std::min(k + width_, outputs)}, none, 0);
      }
    });
  }

  /// Transforms the kernels of W kept outputs, from `first` on, into matrices of shape (inputs, W).
  void transform_kernels(Index first, Matrices matrices) const {
    vectorised([=, this, scheme = scheme_]<int W>() MCDROP_INLINE {
      const bool transposed = kernels_.transposed;
      const Index count = scheme.taps(), layers = scheme.layers(), kernel = count * layers,
                  row = kernel * kernels_.inputs;
      const Index output_stride = transposed ? kernel : row, input_stride = transposed ? row : kernel;
      const auto rows = unrolled<W>([&](Index lane) MCDROP_INLINE {
        return kernels_.weight + y_.channels[std::min(first + lane, y_.planes() - 1)] * output_stride;
      });
      Matrices to = matrices;
      for (const Index input : x_.channels()) {
        for (Index layer = 0; layer < layers; ++layer, to = to + W) {
          alignas(64) float taps[round_up(max_taps, 4) * W];
          MCDROP_UNROLL
          for (Index tap = 0; tap < count; tap += 4) {
            const Index at = input * input_stride + (transposed ? layers - 1 - layer : layer) * count + tap;
            store_registers(gather_quads<W>([&](Index lane) MCDROP_INLINE { return rows[lane] + at; }), taps + tap * W,
                            W);
          }
          scheme.template transform_kernel<W>(transposed ? taps + (count - 1) * W : taps, transposed ? -W : W, to);
        }
      }
    });
  }

  Matrices transform_inputs(const Block& block) const {
    const Matrices v = scratch_matrices<PerInput>(scheme_.points(), inputs_ * block.tiles);
    scheme_.transform_inputs({x_, 0, inputs_, block}, v);
    return v;
  }

  /// Computes and writes a range of outputs from their transformed kernels u and the transformed inputs v.
  void write_outputs(Matrices u, Matrices v, const Block& block, Range range, PrefetchList& lines, int part) {
    const Index outputs = range.end - range.begin, tiles = block.tiles;
    const Matrices m = scratch_matrices<PerOutput>(scheme_.points(), outputs * tiles);
    multiply(scheme_.points(), u, v, {outputs, inputs_, tiles}, m, lines.take(2 * inputs_));

    float* strip = scratch_strip();
    Totals* totals = totals_.empty() ? nullptr : &totals_[part * y_.shape.batch() * y_.planes()];
    const OutputMoves moves(block, width_);
    const Index size = y_.shape.plane_size(), planes = y_.planes();
    vectorised([=, this, scheme = scheme_, &moves]<int W>() MCDROP_INLINE {
      for (Index k = range.begin; k < range.end; ++k) {
        const float bias = kernels_.bias ? kernels_.bias[y_.channels[k]] : 0;
        for (Index tile = 0; tile < tiles; tile += W) {
          scheme.template restore_outputs<W>(m + ((k - range.begin) * tiles + tile), bias, strip + 4 * tile);
        }
        // The same pixels of a later plane are fetched meanwhile.
        const auto write = [=, first = y_.plane(0, k),
                            ahead = std::min<Index>(2, range.end - 1 - k) * size](const Move& move) MCDROP_INLINE {
          const auto pixels = Floats<W>::load(strip + move.in_strip);
          float* to = first + move.example * (planes * size) + move.in_plane;
          __builtin_prefetch(to + ahead, 1);
          pixels.store(to, move.lanes);
          return pixels;
        };
        if (!totals) {
          for (const Move& move : moves.all()) write(move);
          continue;
        }
        for (Index i = 0; i < moves.examples(); ++i) {
          const Move& first = moves.of(i).front();
          ShiftedSums<W> sums(strip[first.in_strip]);
          Index count = 0;
          for (const Move& move : moves.of(i)) {
            sums.add(write(move), move.lanes);
            count += move.lanes;
          }
          totals[first.example * planes + k].add(sums.totals(count));
        }
      }
    });
  }

  void prepare_totals(int parts) {
    if (y_.statistics) totals_.resize(parts * y_.shape.batch() * y_.planes());
  }

  void write_statistics() const {
    const Index rows = y_.statistics->rows(y_.shape.batch()), slots = rows * y_.planes();
    for (Index slot = 0; slot < slots; ++slot) {
      Totals sum;
      for (Index i = slot; i < std::ssize(totals_); i += slots) sum.add(totals_[i]);
      sum.write(*y_.statistics, y_.statistics->index(slot / y_.planes(), y_.channels[slot % y_.planes()]),
                y_.shape.batch() / rows * y_.shape.plane_size());
    }
  }

  Scheme scheme_;
  Planes x_;
  Kernels kernels_;
  const Output<float>& y_;
  Tiling tiling_;
  std::vector<Totals> totals_;  // (parts, examples, outputs), where statistics are wanted.

  Index width_ = vector_width(), inputs_ = x_.count() * scheme_.layers();
};

}  // namespace mcdrop::cpu::winograd
