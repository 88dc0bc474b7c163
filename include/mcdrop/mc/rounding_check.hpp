#pragma once

// Whether an example's passes may run in 8 bits: their error must hide under the spread that dropout gives them.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/backend/backend.hpp"

namespace mcdrop {

/// What the check has found for one example.
template <class T>
struct RoundingVerdict {
  Precision precision;
  /// For each convolution in 8 bits, the coarsest step between its input's levels that the check vouches for.
  std::vector<T> step_limits{};

  /// A mask may keep an outlying channel that the checked pass dropped. Such a pass has to run again, in fp32.
  bool covers(std::span<const T> steps) const { return std::ranges::equal(steps, step_limits, std::less_equal()); }
};

/// The first pass is run in both precisions, which gives the error, and a few more in 8 bits, which give the spread.
template <class T>
class RoundingCheck {
 public:
  /// `output` is one example's. With `closed_form`, the second half of its channels holds the variance that the last
  /// dropout adds to the first half.
  RoundingCheck(const Shape& output, bool closed_form)
      : channels_(output.channels() / (closed_form ? 2 : 1)), plane_(output.plane_size()), closed_form_(closed_form) {}

  /// How many passes in 8 bits it takes to know the spread. Small planes need many.
  Index probes(Index passes) const {
    return std::min({passes, std::max<Index>(passes < 40 ? 2 : 4, stretch / plane_), Index{32}});
  }

  /// `steps` are those of the first of the `rounded` passes.
  RoundingVerdict<T> verdict(const Tensor<T>& exact, std::span<const Tensor<T>> rounded, std::vector<T> steps) const {
    double total = 0;
    for (Index channel = 0; channel < channels_; ++channel) {
      const double own = squared_error(exact, rounded, channel);
      if (!(std::sqrt(own) < tolerance_of_a_channel)) return {Precision::fp32};
      total += own;
    }
    const double error = std::sqrt(total / static_cast<double>(channels_));
    if (error >= tolerance) return {Precision::fp32};
    // The error grows at most as the steps do. Masks alone move a single step by up to a factor of 4 in a DenseNet.
    for (T& step : steps) step *= T(std::clamp(2 * tolerance / error, 4.0, 16.0));
    return {Precision::int8, std::move(steps)};
  }

 private:
  static constexpr double tolerance = 0.1, tolerance_of_a_channel = 0.4;  // Both are shares of the passes' SD.
  static constexpr double worst = 2;  // No stretch counts for more, so that a few with no spread at all do not decide.
  static constexpr Index stretch = 1024;

  /// The mean square, over a channel's stretches, of each one's error in units of its own SD. A region with little
  /// spread thus counts as much as one with a lot, and one outlying voxel cannot hide that the rest is rounded away.
  double squared_error(const Tensor<T>& exact, std::span<const Tensor<T>> rounded, Index channel) const {
    const auto count = static_cast<double>(rounded.size());
    const Index last = (channel + 1) * plane_, half = channels_ * plane_;
    double ratios = 0;
    for (Index begin = channel * plane_; begin < last; begin += stretch) {
      const Index end = std::min(begin + stretch, last);
      double squares = squared_distance(exact, rounded.front(), begin, end), variance = 0;
      for (std::size_t pass = 0; pass < rounded.size(); ++pass) {
        for (std::size_t other = 0; other < pass; ++other) {
          variance += squared_distance(rounded[pass], rounded[other], begin, end) / (count * (count - 1));
        }
      }
      for (Index i = half + begin; closed_form_ && i < half + end; ++i) {
        const double difference = std::sqrt(exact[i]) - std::sqrt(rounded.front()[i]);
        squares += difference * difference;
        variance += exact[i];
      }
      if (!std::isfinite(squares + variance)) return INFINITY;
      ratios += static_cast<double>(end - begin) * (squares == 0 ? 0 : std::min(squares / variance, worst * worst));
    }
    return ratios / static_cast<double>(plane_);
  }

  static double squared_distance(const Tensor<T>& a, const Tensor<T>& b, Index begin, Index end) {
    double total = 0;
    for (Index i = begin; i < end; ++i) total += double{a[i] - b[i]} * (a[i] - b[i]);
    return total;
  }

  Index channels_, plane_;
  bool closed_form_;
};

}  // namespace mcdrop
