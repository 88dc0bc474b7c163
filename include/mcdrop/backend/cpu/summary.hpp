#pragma once

// What a writer notes about a plane while it is still in cache: its statistics for a norm, and its range for rounding.

#include <algorithm>
#include <limits>

#include "mcdrop/backend/cpu/statistics.hpp"

namespace mcdrop::cpu {

struct Summary {
  Totals totals;
  float low = std::numeric_limits<float>::infinity(), high = -std::numeric_limits<float>::infinity();

  void add(const Summary& other) {
    totals.add(other.totals);
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }

  /// Takes in more of the plane: its sums, its range, or both.
  void add(const float* x, Index size, bool sums, bool range) {
    if (size <= 0 || !(sums || range)) return;
    vectorised([=, this]<int W>() MCDROP_INLINE {
      if (sums) totals.add(totals_of<W>(x, size));
      if (range) add_range<W>(x, size);
    });
  }

  /// Takes in more of one of y's planes, as far as y asks for a summary.
  void add(const float* x, Index size, const Output<float>& y) {
    add(x, size, has_own_statistics(y), y.ranges != nullptr);
  }

  /// Stores what y asks for of a whole plane. Statistics over the batch are left to the caller.
  void write(const Output<float>& y, Index example, Index index) const {
    if (has_own_statistics(y))
      totals.write(*y.statistics, y.statistics->index(example, y.channels[index]), y.shape.plane_size());
    if (!y.ranges) return;
    float* range = y.ranges.get() + 2 * (example * y.planes() + index);
    range[0] = low;
    range[1] = high;
  }

  static bool has_own_statistics(const Output<float>& y) {
    return y.statistics && y.statistics->scope == Scope::example;
  }

 private:
  template <int W>
  MCDROP_INLINE void add_range(const float* x, Index size) {
    if (size < W) {
      for (Index i = 0; i < size; ++i) low = std::min(low, x[i]), high = std::max(high, x[i]);
      return;
    }
    // Two of each keep the pipelines full. The last vectors may overlap earlier ones, which does no harm here.
    Registers<W, 2> least{low, low}, greatest{high, high};
    for (Index i = 0; i < size; i += 2 * W) {
      MCDROP_UNROLL
      for (int j = 0; j < 2; ++j) {
        const auto some = Floats<W>::load(x + std::min<Index>(i + j * W, size - W));
        least[j] = min(least[j], some);
        greatest[j] = max(greatest[j], some);
      }
    }
    low = min(least[0], least[1]).least();
    high = max(greatest[0], greatest[1]).greatest();
  }
};

/// Summarises one of y's planes, once all of it is written.
inline void summarise_plane(const Output<float>& y, Index example, Index index) {
  Summary summary;
  summary.add(y.plane(example, index), y.shape.plane_size(), y);
  summary.write(y, example, index);
}

/// write(begin, count, to) for stretches of one of y's planes, each of which is summarised at once.
template <class Write>
MCDROP_INLINE inline void write_plane(const Output<float>& y, Index example, Index index, Index size, Write write) {
  float* plane = y.data() + (example * y.planes() + index) * size;
  const bool summarises = y.statistics || y.ranges;
  Summary summary;
  for (Index begin = 0; begin < size; begin += stretch) {
    const Index count = std::min(stretch, size - begin);
    write(begin, count, plane + begin);
    if (summarises) summary.add(plane + begin, count, y);
  }
  if (summarises) summary.write(y, example, index);
}

}  // namespace mcdrop::cpu
