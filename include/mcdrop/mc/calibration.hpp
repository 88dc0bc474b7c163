#pragma once

// What `calibrate` learns from held-out examples, and the intervals and sets that follow from it.

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/mc/options.hpp"

namespace mcdrop {

inline void check_level(double level) {
  if (!(level > 0 && level < 1)) fail<ArgumentError>("expected a level between 0 and 1, got ", level);
}

/// Split conformal prediction (Vovk et al. 2005). A score says how far a truth lay from its prediction.
struct ConformalScores {
  Index examples = 0;
  std::vector<float> sorted{};  ///< The scores of all their positions, or evenly spaced quantiles of those.

  /// The effective number of independent scores. It exceeds `examples` where each example has many positions.
  double independent = 0;

  /// The bound that a new score stays within, with the probability `level`. It is exact where each example has one
  /// score.
  double bound(double level) const {
    check_level(level);
    const auto needed = static_cast<Index>(std::ceil(level / (1 - level) - 1e-9));
    if (examples < needed) {
      fail<ArgumentError>("a level of ", level, " needs at least ", needed, " examples to calibrate on, got ",
                          examples);
    }
    const double worth = std::max(independent, static_cast<double>(examples)), share = level * (worth + 1) / worth;
    const auto rank = static_cast<Index>(std::ceil(share * static_cast<double>(sorted.size()) - 1e-9));
    return sorted.at(std::clamp<Index>(rank, 1, std::ssize(sorted)) - 1);
  }

  bool operator==(const ConformalScores&) const = default;
};

template <class T>
struct Interval {
  Tensor<T> low, high;
};

struct Calibration {
  bool of_classes = false;
  std::string output{}, log_variance{};  ///< The calibrated outputs, as in `PredictOptions`.
  Index axis = 1;                        ///< The axis of the classes.
  Activation activation = Activation::softmax;

  double rate_factor = 1, temperature = 1;
  /// The error's variance is modelled as spread * (the prediction's variance) + noise. `noise` has one number, or one
  /// for each element of an output that is a vector.
  double spread = 1;
  std::vector<float> noise{0};
  ConformalScores scores{};
  std::vector<ConformalScores> volumes{};  ///< For each class.
  Index members = 1;                       ///< The size of the calibrated ensemble. Each member carries a copy.

  bool operator==(const Calibration&) const = default;

  /// Whether the calibration applies to classes with this activation and axis.
  bool is_for(Activation read_by, Index along) const { return of_classes && activation == read_by && axis == along; }

  /// The SD of the error at element i of a prediction.
  double error_sd(double variance, Index i) const {
    return std::max(std::sqrt(spread * variance + noise[i % std::ssize(noise)]), 1e-30);
  }

  template <class T>
  Interval<T> interval(const Tensor<T>& mean, const Tensor<T>& variance, double level) const {
    const double reach = scores.bound(level);
    Interval<T> both{mean, mean};
    for (Index i = 0; i < mean.size(); ++i) {
      const T half = T(reach * error_sd(variance[i], i));
      both.low[i] -= half, both.high[i] += half;
    }
    return both;
  }

  /// The conformal score of each class: 1 - p (Sadinle et al. 2019). Under a softmax it is summed from the other
  /// classes, which stays accurate where p rounds to 1.
  template <class T>
  Tensor<T> class_scores(const Tensor<T>& probabilities) const {
    const Shape rows =
        around(probabilities.shape(), probabilities.shape().axis(axis), probabilities.shape().axis(axis));
    Tensor<T> others(probabilities.shape());
    for (Index row = 0, size = rows.plane_size(); row < rows[0] * size; ++row) {
      const Index first = row / size * rows.example_size() + row % size;
      double before = 0, after = 0;
      for (Index c = 0, back = rows[1] - 1; c < rows[1]; ++c, --back) {
        others[first + c * size] += T(std::exchange(before, before + probabilities[first + c * size]));
        others[first + back * size] += T(std::exchange(after, after + probabilities[first + back * size]));
      }
    }
    for (Index i = 0; i < others.size(); ++i) {
      if (activation == Activation::sigmoid || std::isnan(probabilities[i])) others[i] = 1 - probabilities[i];
    }
    return others;
  }

  /// 1 for each class that is in its position's set, and 0 for the others. A NaN rules no class out.
  template <class T>
  Tensor<T> sets(const Tensor<T>& probabilities, double level) const {
    const double most = scores.bound(level);
    Tensor<T> members = class_scores(probabilities);
    for (T& score : members.values()) score = score > most ? 0 : 1;
    return members;
  }

  /// The mean of one class's volumes (passes, classes), and the scale of its error. The scale is their SD, with the
  /// Poisson noise of a count added as a floor. Passes that did not run hold NaN.
  template <class T>
  static std::pair<double, double> volume_estimate(std::span<const T> volumes, Index classes, Index c) {
    double count = 0, sum = 0, squares = 0;
    for (Index i = c; i < std::ssize(volumes) && !std::isnan(volumes[i]); i += classes) {
      ++count, sum += volumes[i], squares += double{volumes[i]} * volumes[i];
    }
    const double mean = sum / count;
    return {mean, std::sqrt(std::max(squares / count - mean * mean, 0.0) + mean + 1)};
  }

  /// For volumes (examples, passes, classes), bounds of shape (examples, classes).
  template <class T>
  Interval<T> volume_interval(const Tensor<T>& passes, double level) const {
    const Index classes = std::ssize(volumes);
    if (passes.empty() || passes.shape()[2] != classes)
      fail<ShapeError>("expected an output with positions, for its volumes");
    Interval<T> both{Tensor<T>({passes.shape()[0], classes}), Tensor<T>({passes.shape()[0], classes})};
    for (Index i = 0; i < both.low.size(); ++i) {
      const auto [mean, scale] = volume_estimate(passes.example(i / classes), classes, i % classes);
      const double half = volumes[i % classes].bound(level) * scale;
      both.low[i] = T(std::max(mean - half, 0.0)), both.high[i] = T(mean + half);
    }
    return both;
  }
};

using SharedCalibration = std::shared_ptr<const Calibration>;

/// The calibration of a result. It throws if there is none of that kind.
inline const Calibration& expect_calibration(const SharedCalibration& calibration, bool of_classes) {
  if (calibration && calibration->of_classes == of_classes) return *calibration;
  fail<ArgumentError>("the spread of the passes is not an error bar by itself: calibrate the network on held-out ",
                      of_classes ? "classes" : "real targets",
                      " first, and then ask for the same output and set no rates");
}

/// Applies a calibration to the options, and returns both. The returned calibration is null if it does not apply: for
/// another output, another number of members, or rates that the caller set.
inline std::pair<PredictOptions, SharedCalibration> with_calibration(PredictOptions options,
                                                                     const SharedCalibration& calibration,
                                                                     Index members = 1) {
  if (!calibration || calibration->members != members || options.dropout || !options.rates.empty() ||
      options.last_layers || options.rate_factor != 1 || options.temperature != 1 ||
      options.output != calibration->output ||
      (!options.log_variance.empty() && options.log_variance != calibration->log_variance)) {
    return {std::move(options), nullptr};
  }
  options.log_variance = calibration->log_variance;
  options.rate_factor = calibration->rate_factor, options.temperature = calibration->temperature;
  if (!options.axis && calibration->of_classes && calibration->axis != 1) options.axis = calibration->axis;
  return {std::move(options), calibration};
}

}  // namespace mcdrop
