#pragma once

// Convolution by Winograd's minimal filtering: transform kernels and input tiles, multiply at each point, restore.
//
// A scheme knows the transforms for one kind of kernel. With a lane for each kernel or tile, it has
//   points(), taps()
//   transform_kernel<W>(taps, stride, to)     and, for gradients, restore_kernel<W>(from, taps)
//   transform_inputs(tiles, to)               and, for gradients, transform_gradients(tiles, to)
//   restore_outputs<W>(from, bias, strip)

#include <algorithm>
#include <vector>

#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/winograd/products.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// The kernels of a weight (outputs, inputs, taps).
struct Kernels {
  const float* weight;
  Index inputs;
  bool transposed = false;  ///< For the input's gradient: outputs and inputs change places, and the taps run backwards.
};

/// It applies what is pending as it reads, and takes statistics as it writes.
template <class Scheme>
class Convolution {
 public:
  Convolution(const Scheme& scheme, const Value<float>& x, const Output<float>& y)
      : scheme_(scheme),
        x_(x),
        y_(y),
        tiling_(y.shape),
        kernels_(scratch_matrices<PerKernel>(scheme.points(), round_up(y.planes(), max_width) * x_.count())) {}

  void operator()(const Kernels& kernels, const float* bias) const {
    transform_kernels(kernels);
    const Index vectors = divide_up(tiling_.count, width_);
    const int parts = parts_for(vectors, scheme_.points() * width_ * (x_.count() + y_.planes()));
    const Index slots = y_.statistics ? y_.shape.batch() * y_.planes() : 0;
    std::vector<Totals> totals(parts * slots);
    run_parts(parts, vectors, [&](int part, Index begin, Index end) {
      const Index step = block_vectors(end - begin);
      for (Index vector = begin; vector < end; vector += step) {
        const Block block(tiling_, vector * width_, std::min(step, end - vector) * width_, width_);
        write_outputs(multiply_block(block), bias, block, slots > 0 ? &totals[part * slots] : nullptr);
      }
    });
    if (y_.statistics) write_statistics(totals);
  }

 private:
  /// One register tile wide, unless a little more takes all the tiles, and so reads the kernels only once.
  Index block_vectors(Index vectors) const { return vectors * width_ <= max_block_tiles ? vectors : 48 / width_; }

  /// Into matrices (outputs / W, inputs, W). Only what a pass keeps is transformed, so no copy of the weight is held.
  void transform_kernels(const Kernels& kernels) const {
    const Index inputs = x_.count(), outputs = y_.planes(), cost = scheme_.points() * width_ * inputs;
    for_each_plane(1, divide_up(outputs, width_), cost, [&, scheme = scheme_]<int W>(Index, Index group) MCDROP_INLINE {
      const Index count = scheme.taps(), row = count * kernels.inputs;
      const Index output_stride = kernels.transposed ? count : row, input_stride = kernels.transposed ? row : count;
      const auto rows = unrolled<W>([&](Index lane) MCDROP_INLINE {
        return kernels.weight + y_.channels[std::min(group * W + lane, outputs - 1)] * output_stride;
      });
      Matrices to = kernels_ + group * W * inputs;
      for (const Index input : x_.channels()) {
        alignas(64) float taps[round_up(max_taps, 4) * W];
        for (Index tap = 0; tap < count; tap += 4) {
          const Index at = input * input_stride + tap;
          store_line(gather_quads<W>([&](Index lane) MCDROP_INLINE { return rows[lane] + at; }), taps + tap * W, W);
        }
        scheme.template transform_kernel<W>(kernels.transposed ? taps + (count - 1) * W : taps,
                                            kernels.transposed ? -W : W, to);
        to = to + W;
      }
    });
  }

  Matrices multiply_block(const Block& block) const {
    const Index inputs = x_.count(), outputs = y_.planes(), tiles = block.tiles, points = scheme_.points();
    const Matrices v = scratch_matrices<PerInput>(points, inputs * tiles);
    const Matrices m = scratch_matrices<PerOutput>(points, outputs * tiles);
    scheme_.transform_inputs({x_, 0, inputs, block}, v);
    multiply(points, kernels_, v, {outputs, inputs, tiles}, m);
    return m;
  }

  /// `totals` is (examples, outputs), or null.
  void write_outputs(Matrices products, const float* bias, const Block& block, Totals* totals) const {
    float* strip = scratch_strip();
    vectorised([=, this, scheme = scheme_, &block]<int W>() MCDROP_INLINE {
      const Index outputs = y_.planes(), tiles = block.tiles;
      for (Index k = 0; k < outputs; ++k) {
        const float shift = bias ? bias[y_.channels[k]] : 0;
        for (Index tile = 0; tile < tiles; tile += W) {
          scheme.template restore_outputs<W>(products + (k * tiles + tile), shift, strip + 4 * tile);
        }
        const Index ahead = std::min<Index>(2, outputs - 1 - k) * y_.shape.plane_size();
        for (const auto& span : block) {
          write_span<W>(strip, span, y_.plane(span.example, k), ahead,
                        totals ? &totals[span.example * outputs + k] : nullptr);
        }
      }
    });
  }

  /// Copies a span from the strip to its plane. The pixels that lie `ahead` floats further on are fetched meanwhile.
  template <int W>
  MCDROP_INLINE void write_span(const float* strip, const Block::Span& span, float* plane, Index ahead,
                                Totals* totals) const {
    const Index width = tiling_.width, rows = std::min<Index>(4, tiling_.height - span.top);
    const Index length = std::min(span.end, width) - span.begin;
    const float* from = strip + span.to_strip + span.begin;
    float* to = plane + span.top * width + span.begin;
    ShiftedSums<W> sums(*from);
    for (Index row = 0; row < rows; ++row, from += strip_pitch, to += width) {
      for_each_vector<W>(length, [&](Index x, Index lanes) MCDROP_INLINE {
        const auto pixels = Floats<W>::load(from + x);
        __builtin_prefetch(to + x + ahead, 1);
        pixels.store(to + x, lanes);
        sums.add(pixels, lanes);
      });
    }
    if (totals) totals->add(sums.totals(rows * length));
  }

  /// `totals` is (parts, examples, outputs).
  void write_statistics(const std::vector<Totals>& totals) const {
    const Index rows = y_.statistics->rows(y_.shape.batch()), slots = rows * y_.planes();
    for (Index slot = 0; slot < slots; ++slot) {
      Totals sum;
      for (Index i = slot; i < std::ssize(totals); i += slots) sum.add(totals[i]);
      sum.write(*y_.statistics, y_.statistics->index(slot / y_.planes(), y_.channels[slot % y_.planes()]),
                y_.shape.batch() / rows * y_.shape.plane_size());
    }
  }

  Scheme scheme_;
  Planes x_;
  const Output<float>& y_;
  Tiling tiling_;
  Matrices kernels_;
  Index width_ = vector_width();
};

}  // namespace mcdrop::cpu::winograd
