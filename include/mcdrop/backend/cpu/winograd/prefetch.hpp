#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// Cache lines that the matrix products prefetch, one in each step of their inner loop. The products are compute-bound
/// and the transforms memory-bound, so prefetching costs nothing there. A burst of prefetches would stall.
class PrefetchList {
 public:
  /// Lists a block's cache lines, if the planes outgrow the cache. Only the block's first example is listed.
  /// `plane(example, channel)` is a plane's address; the block is moved by `down` rows and `deeper` slices.
  template <class Plane>
  void add(const Block& block, Index down, Index deeper, Index channels, Plane plane) {
    const Index width = block.tiling.width, height = block.tiling.height;
    if (block.count <= 0 || channels * block.tiling.depth * height * width < (Index{1} << 17)) return;
    const Index example = block.spans.front().example;
    offsets_.clear();
    for (const auto& span : block.spans) {
      const Index above = std::min(span.slice + deeper, block.tiling.depth - 1) * height;
      for (Index row = span.top + down; span.example == example && row < std::min(span.top + down + 4, height); ++row) {
        for (Index x = span.begin; x < span.end; x += max_width) offsets_.push_back((above + row) * width + x);
      }
    }
    const Index count = std::ssize(offsets_);
    for (Index channel = 0; channel < channels; ++channel) {
      const float** to = extend(count);
      vectorised([to, count, offsets = offsets_.data(), data = plane(example, channel)]<int>() MCDROP_INLINE {
#pragma omp simd
        for (Index i = 0; i < count; ++i) to[i] = data + offsets[i];
      });
    }
  }

  /// Returns the listed lines and empties the list. `spare` valid addresses follow the end of the span.
  std::span<const float* const> take(Index spare) {
    const Index count = size_;
    std::fill_n(extend(spare), spare, reinterpret_cast<const float*>(this));
    size_ = 0;
    return {lines_.data(), lines_.data() + count};
  }

 private:
  const float** extend(Index count) {
    size_ += count;
    if (size_ > std::ssize(lines_)) lines_.resize(2 * size_);
    return lines_.data() + size_ - count;
  }

  std::vector<const float*> lines_;
  std::vector<Index> offsets_;
  Index size_ = 0;
};

}  // namespace mcdrop::cpu::winograd
