#pragma once

// Whether an example's passes may run in 8 bits: their error must hide under the spread that dropout gives them.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// The first pass is run in both precisions, which gives the error, and a few more in 8 bits, which give the spread.
class RoundingCheck {
 public:
  /// The error's RMS may be this share of the passes' SD.
  static constexpr double tolerance = 0.1;

  /// With `closed_form`, the second half of an output is the variance that the last dropout adds to the first half.
  RoundingCheck(Index output_size, bool closed_form)
      : size_(output_size / (closed_form ? 2 : 1)), closed_form_(closed_form) {}

  /// How many 8-bit passes it takes to know the spread. Few outputs need many.
  Index probes(Index passes) const {
    return std::min({passes, std::max<Index>(passes < 40 ? 2 : 4, block / size_), Index{32}});
  }

  /// The RMS over stretches of the output of each one's error in units of its own SD. A region with little spread thus
  /// counts as much as one with a lot, and one outlying voxel cannot hide that the rest has been rounded away.
  template <class T>
  double error(const std::vector<T>& exact, std::span<const std::vector<T>> rounded) const {
    const auto count = static_cast<double>(rounded.size());
    double ratios = 0;
    for (Index begin = 0; begin < size_; begin += block) {
      const Index end = std::min(begin + block, size_);
      double squares = squared_distance(exact, rounded.front(), begin, end), variance = 0;
      for (std::size_t pass = 0; pass < rounded.size(); ++pass) {
        for (std::size_t other = 0; other < pass; ++other) {
          variance += squared_distance(rounded[pass], rounded[other], begin, end) / (count * (count - 1));
        }
      }
      for (Index i = size_ + begin; closed_form_ && i < size_ + end; ++i) {
        const double difference = std::sqrt(exact[i]) - std::sqrt(rounded.front()[i]);
        squares += difference * difference;
        variance += exact[i];
      }
      if (!std::isfinite(squares + variance)) return INFINITY;
      ratios += static_cast<double>(end - begin) * (squares == 0 ? 0 : std::min(squares / variance, worst * worst));
    }
    return std::sqrt(ratios / static_cast<double>(size_));
  }

 private:
  static constexpr Index block = 1024;
  static constexpr double worst = 2;  // No stretch counts for more, so that a few with no spread at all do not decide.

  template <class T>
  static double squared_distance(const std::vector<T>& a, const std::vector<T>& b, Index begin, Index end) {
    double total = 0;
    for (Index i = begin; i < end; ++i) total += double{a[i] - b[i]} * (a[i] - b[i]);
    return total;
  }

  Index size_;
  bool closed_form_;
};

}  // namespace mcdrop
