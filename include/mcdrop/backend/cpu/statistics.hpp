#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/host/norm_gradient.hpp"

namespace mcdrop::cpu {

/// Floats are summed in stretches of at most this many, and the stretches in double.
inline constexpr Index stretch = 4096;

/// The sums of a channel's elements and of their squares.
struct Totals {
  double sum = 0, squares = 0;

  void add(const Totals& other) {
    sum += other.sum;
    squares += other.squares;
  }

  void write(const Statistics<float>& statistics, Index index, Index count) const {
    const double mean = sum / static_cast<double>(count);
    statistics.mean.get()[index] = static_cast<float>(mean);
    statistics.variance.get()[index] =
        static_cast<float>(std::max(squares / static_cast<double>(count) - mean * mean, 0.0));
  }
};

/// The sums of x - shift and of its square over one stretch. The shift is one of the elements, so a large mean costs no
/// precision.
template <int W>
class ShiftedSums {
 public:
  MCDROP_INLINE explicit ShiftedSums(float shift) : shift_(shift) {}

  MCDROP_INLINE void add(const Floats<W>& x, Index lanes) {
    const auto distance = (x - shift_).first(lanes);
    sum_ = sum_ + distance;
    squares_ = mul_add(distance, distance, squares_);
  }

  /// Adds sums that have the same shift.
  MCDROP_INLINE void add(const ShiftedSums& other) {
    sum_ = sum_ + other.sum_;
    squares_ = squares_ + other.squares_;
  }

  MCDROP_INLINE Totals totals(Index count) const {
    const double shift = shift_, sum = sum_.sum(), all_shifts = static_cast<double>(count) * shift;
    return {all_shifts + sum, shift * (all_shifts + 2 * sum) + squares_.sum()};
  }

 private:
  float shift_;
  Floats<W> sum_, squares_;
};

template <int W>
MCDROP_INLINE inline Totals totals_of(const float* x, Index size) {
  Totals totals;
  for (Index begin = 0; begin < size; begin += stretch) {
    const Index count = std::min(stretch, size - begin);
    ShiftedSums<W> sums(x[begin]);
    for_each_vector<W>(count,
                       [&](Index i, Index lanes) MCDROP_INLINE { sums.add(Floats<W>::load(x + begin + i), lanes); });
    totals.add(sums.totals(count));
  }
  return totals;
}

/// write(row, channel, totals) for each live channel, over each of `rows` equal groups of examples.
template <class Write>
void total_channels(const Value<float>& x, Index rows, Write write) {
  const Planes planes(x);
  const Index group = x.shape.batch() / rows, size = x.shape.plane_size();
  for_each_plane(rows, planes.count(), group * size, [&]<int W>(Index row, Index k) MCDROP_INLINE {
    Totals totals;
    for (Index n = row * group; n < (row + 1) * group; ++n) totals.add(totals_of<W>(planes(n, k).data, size));
    write(row, planes.channels()[k], totals);
  });
}

inline void measure(const Value<float>& x, const Statistics<float>& statistics) {
  const Index rows = statistics.rows(x.shape.batch()), count = x.shape.batch() / rows * x.shape.plane_size();
  total_channels(x, rows, [&](Index row, Index channel, const Totals& totals) {
    totals.write(statistics, statistics.index(row, channel), count);
  });
}

/// The loops of host::norm_gradient.
template <int W>
struct NormLoops {
  using F = Floats<W>;

  MCDROP_INLINE static std::pair<double, double> sums(const float* x, float mean, const float* dy, Index size) {
    std::pair<double, double> totals;
    for (Index begin = 0; begin < size; begin += stretch) {
      F plain, centred;
      for_each_vector<W>(std::min(stretch, size - begin), [&](Index i, Index lanes) MCDROP_INLINE {
        const F gradient = F::load(dy + begin + i).first(lanes);
        plain = plain + gradient;
        centred = mul_add(gradient, (F::load(x + begin + i) - mean).first(lanes), centred);
      });
      totals.first += plain.sum();
      totals.second += centred.sum();
    }
    return totals;
  }

  MCDROP_INLINE static void combine(const float* x, float mean, const float* dy, Index size, float a, float b, float c,
                                    float* dx) {
    generate<W>(dx, size, [&](Index i) MCDROP_INLINE {
      return mul_add(F::load(dy + i), a, mul_add(F::load(x + i) - mean, b, c));
    });
  }
};

inline void norm_gradient(const Value<float>& x, const Norm<float>& norm, bool own_statistics, const Value<float>& dy,
                          const Output<float>& dx, float* weight_gradient, float* bias_gradient) {
  const Index cost = x.shape.batch() * x.shape.plane_size();
  for_each_plane(1, x.shape.channels(), cost, [&]<int W>(Index, Index channel) MCDROP_INLINE {
    host::norm_gradient<NormLoops<W>>(channel, x, norm, own_statistics, dy, dx, weight_gradient, bias_gradient);
  });
}

}  // namespace mcdrop::cpu
