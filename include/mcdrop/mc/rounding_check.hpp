#pragma once

// Whether an example's passes may run in 8 bits: their error must hide under the spread that dropout gives them.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "mcdrop/backend/backend.hpp"

namespace mcdrop {

/// What the check has found for one example.
template <class T>
struct RoundingVerdict {
  Precision precision;
  /// For each 8-bit convolution, the largest quantisation step of its input that the check still covers.
  std::vector<T> step_limits{};
  /// What to add to the first elements of each 8-bit output to cancel its bias. It is empty where the bias is small.
  std::vector<T> offsets{};

  /// Whether a later pass's steps are within the limits. Its mask may keep an outlying channel that the checked pass
  /// dropped, and the pass must then run again in fp32.
  bool covers(std::span<const T> steps) const { return std::ranges::equal(steps, step_limits, std::less_equal()); }

  void correct(T* output) const {
    std::ranges::transform(offsets, std::span(output, offsets.size()), output, std::plus());
  }
};

/// Compares the error of 8 bits with the spread of the passes. The error comes from the first passes, which run in both
/// precisions, and the spread from further passes in one precision.
template <class T>
class RoundingCheck {
 public:
  using Passes = std::span<const T* const>;  ///< One example's output in each of some passes.

  /// `output` is one example's. With `closed_form`, the second half of its channels holds the variance that the last
  /// dropout adds to the first half.
  RoundingCheck(const Shape& output, bool closed_form)
      : channels_(output.channels() / (closed_form ? 2 : 1)),
        plane_(output.plane_size()),
        width_(output.extent()[2]),
        closed_form_(closed_form) {}

  /// A check that sees the whole output as one plane, of rows of features.
  static RoundingCheck of_rows(const Shape& output, bool closed_form) {
    const Index halves = closed_form ? 2 : 1, size = output.size() / halves;
    const Index width = output.rank() > 2 ? output[output.rank() - 1] : size;
    return {{1, halves, size / width, width}, closed_form};
  }

  /// How many 8-bit passes the check of deviations takes for the spread. Rounding deviations leaves little bias, so
  /// only the first of them is compared with fp32.
  Index probes_of_deviations() const { return plane_ < 64 ? 7 : 4; }

  /// Whether rounding deviations is accurate enough. `exact` is the fp32 output of the first of the `rounded` passes.
  bool hides_deviations(const T* exact, Passes rounded) const {
    const Places places = places_of({&exact, 1}, rounded, 0);
    return std::sqrt(squared_error(places)) < tolerance_of_deviations && !has_coarse_region(places);
  }

  /// How many of the first passes run in each precision.
  struct Trial {
    Index exact, rounded;
  };

  /// A small plane needs many passes to know its spread, and several in both precisions, since the error of one could
  /// be small by luck.
  Trial trial(Index passes) const {
    return plane_ < stretch ? Trial{4, std::min(passes, std::clamp<Index>(stretch / plane_, 4, 32))} : Trial{2, 4};
  }

  /// Whether two passes in both precisions already show that the trial need not go on: their errors are too large, or
  /// they move the channels' totals by too different amounts for one correction to serve all passes.
  bool is_hopeless(Passes exact, Passes rounded) const {
    double errors = 0, spread = 0, changes = 0, spread_of_totals = 0;
    for (Index c = 0; c < channels_; ++c) {
      const auto first = plane(exact[0], c) - plane(rounded[0], c), second = plane(exact[1], c) - plane(rounded[1], c);
      const auto apart = plane(exact[0], c) - plane(exact[1], c);
      const double added = closed_form_ ? 2 * plane(exact[0], channels_ + c).sum() : 0;
      errors += (first.square() + second.square()).sum(), spread += apart.square().sum() + added;
      changes += std::pow((first - second).sum(), 2), spread_of_totals += std::pow(apart.sum(), 2) + added;
    }
    // A few numbers may agree in two passes by luck, so their limits are wider.
    const double limit = tolerance * (channels_ * plane_ < 64 ? 10 : 1.3), limit_of_totals = channels_ < 2 ? 3 : 0.7;
    return !(errors <= limit * limit * spread) || changes > limit_of_totals * limit_of_totals * spread_of_totals;
  }

  /// Decides the precision of convolutions. `steps` are the quantisation steps in the first of the `rounded` passes.
  ///
  /// Dropout of elements gives the total of a large plane so little spread that even a slight bias shows in it. If the
  /// output `may_shift`, the mean error of the passes that ran in both precisions is then taken off all later ones.
  RoundingVerdict<T> verdict(Passes exact, Passes rounded, std::vector<T> steps, bool may_shift) const {
    double errors = 0, doubts = 0;
    bool biased = false;
    for (Index channel = 0; channel < channels_; ++channel) {
      const Places places = places_of(exact, rounded, channel);
      const double own = squared_error(places);
      if (!(std::sqrt(own) < tolerance_of_a_channel) || has_coarse_region(places)) return {Precision::fp32};
      const Shift shift = shift_of_total(exact, rounded, channel);
      biased |= !(shift.mean < tolerance);
      errors += own, doubts += shift.error * shift.error;
    }
    const auto rms = [this](double squares) { return std::sqrt(squares / static_cast<double>(channels_)); };
    const double error = rms(errors);
    if (!(error < tolerance && rms(doubts) < tolerance) || (biased && !may_shift)) return {Precision::fp32};
    // The error grows at most as the steps do. Masks alone move a single step by up to a factor of 4 in a DenseNet.
    for (T& step : steps) step *= T(std::clamp(2 * tolerance / error, 4.0, 16.0));
    return {Precision::int8, std::move(steps), biased ? mean_error(exact, rounded) : std::vector<T>()};
  }

 private:
  // The tolerances are in units of the passes' SD.
  static constexpr double tolerance = 0.1, tolerance_of_a_channel = 0.4, tolerance_of_deviations = 0.15;
  static constexpr double worst = 2;  // Caps each stretch's error at 2 SD, so that a few without spread do not decide.
  static constexpr Index stretch = 1024, tile = 8;

  using Plane = Eigen::Array<T, Eigen::Dynamic, 1>;

  /// For each place of one channel, the mean squared error of rounding, and the variance over the passes.
  struct Places {
    Plane squares, variances;
  };

  Eigen::Map<const Plane> planes(const T* output, Index first, Index count) const {
    return {output + first * plane_, count * plane_};
  }
  Eigen::Map<const Plane> plane(const T* output, Index channel) const { return planes(output, channel, 1); }

  Places places_of(Passes exact, Passes rounded, Index channel) const {
    Places places{Plane::Zero(plane_), Plane::Zero(plane_)};
    Plane mean = Plane::Zero(plane_);
    for (const T* pass : rounded) mean += plane(pass, channel) * (1 / T(rounded.size()));
    for (const T* pass : rounded)
      places.variances += (plane(pass, channel) - mean).square() * (1 / T(rounded.size() - 1));
    for (std::size_t pass = 0; pass < exact.size(); ++pass) {
      places.squares += (plane(exact[pass], channel) - plane(rounded[pass], channel)).square() / T(exact.size());
      if (!closed_form_) continue;
      const auto added = plane(exact[pass], channels_ + channel);
      places.squares += (added.sqrt() - plane(rounded[pass], channels_ + channel).sqrt()).square() / T(exact.size());
      places.variances += added / T(exact.size());
    }
    return places;
  }

  /// The mean square, over a channel's stretches, of each one's error in units of its own SD. A region with little
  /// spread thus counts as much as one with a lot, and one outlying voxel cannot hide that the rest is rounded away.
  double squared_error(const Places& places) const {
    double ratios = 0;
    for (Index begin = 0; begin < plane_; begin += stretch) {
      const Index length = std::min(stretch, plane_ - begin);
      const double squares = places.squares.segment(begin, length).sum(),
                   variance = places.variances.segment(begin, length).sum();
      if (!std::isfinite(squares + variance)) return INFINITY;
      ratios += static_cast<double>(length) * (squares == 0 ? 0 : std::min(squares / variance, worst * worst));
    }
    return ratios / static_cast<double>(plane_);
  }

  /// Whether the mean squared error is too large in any tile, or over the whole plane. Each place's error is in units
  /// of its own SD, and capped at 1. The limits allow for SDs that are estimated from only four passes.
  bool has_coarse_region(const Places& places) const {
    constexpr double limit_of_plane = 0.045, limit_of_tile = 0.15;
    const Index rows = plane_ / width_, height = std::min(tile, rows), length = std::min(tile * tile / height, width_);
    const Plane ratios = (places.squares / places.variances.max(std::numeric_limits<T>::min())).min(1);
    const auto grid = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>>(ratios.data(), width_, rows);
    double most = 0;
    for (Index y = 0; y + height <= rows; y += divide_up(height, 2)) {
      for (Index x = 0; x + length <= width_; x += divide_up(length, 2))
        most = std::max<double>(most, grid.block(x, y, length, height).mean());
    }
    return ratios.mean() > limit_of_plane || most > limit_of_tile;
  }

  /// The mean error of a channel's total, and the standard error of that mean, in units of the total's SD.
  struct Shift {
    double mean, error;
  };

  /// It shows a bias that is too small to see at any one place, and that no number of passes would average away.
  Shift shift_of_total(Passes exact, Passes rounded, Index channel) const {
    const auto total = [&](const T* pass, Index c) { return plane(pass, c).template cast<double>().sum(); };
    const auto variance_of = [](const Eigen::ArrayXd& x) {
      return (x - x.mean()).square().sum() / static_cast<double>(x.size() - 1);
    };
    Eigen::ArrayXd totals(rounded.size()), errors(exact.size());
    for (Index pass = 0; pass < totals.size(); ++pass) totals[pass] = total(rounded[pass], channel);
    for (Index pass = 0; pass < errors.size(); ++pass) errors[pass] = totals[pass] - total(exact[pass], channel);
    if (errors.isZero(0)) return {0, 0};
    const double variance = variance_of(totals) + (closed_form_ ? total(exact.front(), channels_ + channel) : 0);
    return {std::abs(errors.mean()) / std::sqrt(variance),
            std::sqrt(variance_of(errors) / static_cast<double>(errors.size()) / variance)};
  }

  /// The exact outputs less the rounded ones. A variance in closed form is left as it is.
  std::vector<T> mean_error(Passes exact, Passes rounded) const {
    std::vector<T> offsets(channels_ * plane_);
    Eigen::Map<Plane> mean(offsets.data(), std::ssize(offsets));
    for (std::size_t pass = 0; pass < exact.size(); ++pass)
      mean += (planes(exact[pass], 0, channels_) - planes(rounded[pass], 0, channels_)) / T(exact.size());
    return offsets;
  }

  Index channels_, plane_, width_;
  bool closed_form_;
};

}  // namespace mcdrop
