#pragma once

// Summaries that a kernel computes while its output is still in cache: statistics for a norm, and the range for 8 bits.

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

  /// Adds `size` more elements of the plane to the sums, the range, or both.
  void add(const float* x, Index size, bool sums, bool range) {
    if (size <= 0 || !(sums || range)) return;
    vectorised([=, this]<int W>() MCDROP_INLINE {
      if (sums) {
        range ? add_stretches<W, true, true>(x, size) : add_stretches<W, true, false>(x, size);
      } else {
        add_stretches<W, false, true>(x, size);
      }
    });
  }

  /// Adds `size` more elements of one of y's planes to the summaries that y requests.
  void add(const float* x, Index size, const Output<float>& y) {
    add(x, size, has_own_statistics(y), y.ranges != nullptr);
  }

  /// Stores the summaries of a finished plane in y. Statistics over the batch are left to the caller.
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
  /// Several running sums and bounds side by side keep the processor's pipelines full.
  template <int W, bool Sums, bool Range>
  MCDROP_INLINE void add_stretches(const float* x, Index size) {
    constexpr int ways = W == max_width ? 4 : 2;
    for (const float* end = x + size; x < end; x += stretch) {
      const Index count = std::min(stretch, end - x);
      auto sums = unrolled<ways>([&](Index) MCDROP_INLINE { return ShiftedSums<W>(x[0]); });
      auto least = unrolled<ways>([&](Index) MCDROP_INLINE { return Floats<W>(x[0]); }), greatest = least;
      const auto take = [&](int way, const Floats<W>& some) MCDROP_INLINE {
        if (Sums) sums[way].add(some, W);
        if (Range) least[way] = min(least[way], some), greatest[way] = max(greatest[way], some);
      };
      Index i = 0;
      for (; i + ways * W <= count; i += ways * W) {
        MCDROP_UNROLL
        for (int way = 0; way < ways; ++way) take(way, Floats<W>::load(x + i + way * W));
      }
      // Lanes past the end repeat the first element, which changes neither the shifted sums nor the range.
      for (; i < count; i += W)
        take(0, if_greater(Floats<W>(1.0F).first(count - i), 0.0F, Floats<W>::load(x + i), x[0]));
      MCDROP_UNROLL
      for (int way = 1; way < ways; ++way) {
        sums[0].add(sums[way]);
        least[0] = min(least[0], least[way]), greatest[0] = max(greatest[0], greatest[way]);
      }
      if (Sums) totals.add(sums[0].totals(count));
      if (Range) low = std::min(low, least[0].least()), high = std::max(high, greatest[0].greatest());
    }
  }
};

/// Summarises one of y's planes, once all of it is written.
inline void summarise_plane(const Output<float>& y, Index example, Index index) {
  Summary summary;
  summary.add(y.plane(example, index), y.shape.plane_size(), y);
  summary.write(y, example, index);
}

/// Calls write(begin, count, to) for each stretch of one of y's planes, and summarises the stretch while it is in
/// cache.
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
