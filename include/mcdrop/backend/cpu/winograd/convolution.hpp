#pragma once

#include <algorithm>
#include <vector>

#include "mcdrop/backend/cpu/winograd/input.hpp"
#include "mcdrop/backend/cpu/winograd/kernels.hpp"
#include "mcdrop/backend/cpu/winograd/output.hpp"
#include "mcdrop/backend/cpu/winograd/products.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu::winograd {

inline bool applies(const Window& window, const Shape& x) {
  return x.spatial_rank() == 2 && window == Window{.kernel = {1, 3, 3}, .padding = {0, 1, 1}};
}

/// A 3x3 convolution that keeps the size. It applies what is pending as it reads, and takes statistics as it writes.
class Convolution {
 public:
  Convolution(const Value<float>& x, const Kernels& kernels, const float* bias, const Output<float>& y)
      : x_(x),
        y_(y),
        bias_(bias),
        tiling_(y.shape),
        kernels_(scratch_matrices<PerKernel>(round_up(y.planes(), max_width) * x_.count())) {
    const Index groups = divide_up(y.planes(), width_);
    for_each_plane(1, groups, points * width_ * x_.count(), [&]<int W>(Index, Index group) MCDROP_INLINE {
      transform_kernels<W>(kernels, y.channels, group * W, x_.channels(), kernels_);
    });
  }

  void run() const {
    const Index vectors = divide_up(tiling_.count, width_);
    const int parts = parts_for(vectors, points * width_ * (x_.count() + y_.planes()));
    const Index examples = y_.shape.batch();
    std::vector<Totals> totals(parts * examples * y_.planes());
    run_parts(parts, vectors, [&](int part, Index begin, Index end) {
      const Index step = block_vectors(end - begin);
      for (Index vector = begin; vector < end; vector += step) {
        const Block block(tiling_, vector * width_, std::min(step, end - vector) * width_, width_);
        run_block(block, &totals[part * examples * y_.planes()]);
      }
    });
    if (y_.statistics) write_statistics(totals);
  }

 private:
  /// One register tile wide, unless a little more takes all the tiles, and so reads the kernels only once.
  Index block_vectors(Index vectors) const { return vectors * width_ <= max_block_tiles ? vectors : 48 / width_; }

  void run_block(const Block& block, Totals* totals) const {
    const Index inputs = x_.count(), outputs = y_.planes(), tiles = block.tiles;
    float* strip = scratch_strip();
    const Matrices v = scratch_matrices<PerInput>(inputs * tiles), m = scratch_matrices<PerOutput>(outputs * tiles);
    transform_tiles<InputTransform>(x_, 0, inputs, tiling_, block, v);
    vectorised([&]<int W>() MCDROP_INLINE {
      for (Index point = 0; point < points; ++point)
        multiply<W>(kernels_[point], v[point], outputs, inputs, tiles, m[point]);
    });
    vectorised([&]<int W>() MCDROP_INLINE {
      for (Index k = 0; k < outputs; ++k) {
        transform_outputs<W>({m.data + k * tiles, m.pitch}, tiles, bias_ ? bias_[y_.channels[k]] : 0, strip);
        for (const auto& span : block) {
          const float* upcoming = y_.plane(span.example, std::min(k + 2, outputs - 1));
          totals[span.example * outputs + k].add(
              write_span<W>(strip, tiling_, span, y_.plane(span.example, k), upcoming));
        }
      }
    });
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

  Planes x_;
  const Output<float>& y_;
  const float* bias_;
  Tiling tiling_;
  Matrices kernels_;
  Index width_ = vector_width();
};

}  // namespace mcdrop::cpu::winograd
