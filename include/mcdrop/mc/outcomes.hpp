#pragma once

// How a network's predictions turned out on labelled examples. Calibration and scoring both start from this.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/mc/ensemble.hpp"

namespace mcdrop {

/// A batch with its truth. Real targets have the output's shape. Integer targets are class numbers, one for each
/// position; under sigmoids they are a 0 or a 1 for each class. A negative one, such as PyTorch's -100, is left out.
template <class T = float>
struct Labelled {
  Inputs<T> inputs;
  Input<T> targets;

  bool has_classes() const { return targets.element == Element::integer || targets.element == Element::boolean; }
};

/// Labelled examples: one batch, or any number that need not be in memory together.
template <class T = float>
class LabelledBatches {
 public:
  using Visit = std::function<void(const Labelled<T>&)>;

  LabelledBatches(Inputs<T> inputs, Input<T> targets)
      : source_([batch = Labelled<T>{std::move(inputs), std::move(targets)}](const Visit& visit) { visit(batch); }) {}
  /// source(visit) is to call visit(batch) for each batch. It may be called several times.
  explicit LabelledBatches(std::function<void(const Visit&)> source) : source_(std::move(source)) {}

  void for_each(const Visit& visit) const {
    std::optional<bool> of_classes;
    source_([&](const Labelled<T>& batch) {
      if (of_classes.value_or(batch.has_classes()) != batch.has_classes())
        fail<ArgumentError>("expected targets of one type in all batches");
      of_classes = batch.has_classes();
      visit(batch);
    });
    if (!of_classes) fail<ArgumentError>("expected labelled examples, got none");
  }

 private:
  std::function<void(const Visit&)> source_;
};

/// One position of one example.
struct Outcome {
  Index example, place;  ///< `place` is its number within its example.
  double error;          ///< The truth less the mean, or 1 for a wrong class and 0 for the right one.
  double uncertainty;    ///< The variance of the prediction, or its predictive entropy.
  /// The remaining fields apply only to classes. They are the probabilities of the true class and of the most probable
  /// one, the Brier score, the total probability of the classes that rank above the true one, and the true class's
  /// conformal score if it has one.
  double of_truth = 0, of_choice = 0, brier = 0, ranked_above = 0;
  std::optional<double> conformal{};
};

struct Outcomes {
  Index examples = 0;
  bool of_classes = false;
  std::vector<Outcome> positions{};
  std::vector<std::vector<double>> volume_errors{};  ///< For each class and example, in units of the error's scale.
  Shape output{};                                    ///< The shape of the last prediction.
  Index axis = 1;
  SharedCalibration calibration{};  ///< The calibration that the predictions used.
};

namespace detail {

/// Up to `most` of an example's positions, spread evenly by the golden ratio so that they do not line up with an
/// image's rows.
inline std::vector<Index> some_positions(Index count, Index most) {
  std::vector<Index> places(std::min(count, most));
  for (Index i = 0; i < std::ssize(places); ++i) {
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    places[i] = count <= most ? i : static_cast<Index>(share * static_cast<double>(count));
  }
  return places;
}

inline constexpr Index scored_positions = 4096;

template <class T>
void check_targets(const Tensor<T>& targets, const Shape& output, Index expected) {
  if (targets.shape().batch() != output.batch() || targets.size() != expected) {
    fail<ShapeError>("expected ", expected / output.batch(), " targets for each example of an output of shape ", output,
                     ", got shape ", targets.shape(), ". Integers stand for classes, and floats for real targets");
  }
  if (!std::ranges::all_of(targets.values(), [](T x) { return std::isfinite(x); }))
    fail<ArgumentError>("expected finite targets");
}

template <class T>
void add_outcomes(const Prediction<T>& result, const Tensor<T>& targets, Outcomes& all) {
  check_targets(targets, all.output = result.mean.shape(), result.mean.size());
  const Index size = all.output.example_size();
  for (Index n = 0; n < all.output.batch(); ++n) {
    for (const Index place : some_positions(size, scored_positions)) {
      const Index i = n * size + place;
      all.positions.push_back({all.examples + n, place, double{targets[i]} - result.mean[i], result.variance[i]});
    }
  }
}

template <class T>
void add_outcomes(const Classification<T>& result, const Tensor<T>& targets, Outcomes& all) {
  const Tensor<T>& p = result.probabilities;
  check_targets(targets, all.output = p.shape(), result.predictive_entropy.size());
  const Shape rows = around(p.shape(), all.axis = result.axis, result.axis);
  const bool sigmoids = result.activation == Activation::sigmoid;
  const Index count = targets.shape().example_size(), classes = rows[1], size = rows.plane_size();
  const Tensor<T> scores = Calibration{.axis = result.axis, .activation = result.activation}.class_scores(p);
  all.volume_errors.resize(result.volumes.empty() ? 0 : classes);
  for (Index n = 0; n < all.output.batch(); ++n) {
    for (const Index place : some_positions(count, scored_positions)) {
      if (targets[n * count + place] < 0) continue;
      const Index i = n * count + place, truth = class_number(targets[i], sigmoids ? 2 : classes);
      const auto at = [&](Index c) { return sigmoids ? i : (i / size * classes + c) * size + i % size; };
      const auto chance = [&](Index c) { return sigmoids && c == 0 ? 1 - double{p[i]} : double{p[at(c)]}; };
      Outcome outcome{all.examples + n, place, 0, result.predictive_entropy[i], chance(truth)};
      for (Index c = 0; c < (sigmoids ? 2 : classes); ++c) {
        outcome.of_choice = std::max(outcome.of_choice, chance(c));
        outcome.brier += std::pow(chance(c) - (c == truth ? 1 : 0), 2);
        if (chance(c) > outcome.of_truth) outcome.ranked_above += chance(c), outcome.error = 1;
      }
      if (!sigmoids || truth == 1) outcome.conformal = scores[at(truth)];
      all.positions.push_back(outcome);
    }
    std::vector<double> volumes(classes);
    for (Index i = n * count; !result.volumes.empty() && i < (n + 1) * count; ++i) {
      if (targets[i] < 0) continue;
      sigmoids ? volumes[i / size % classes] += targets[i] : ++volumes[class_number(targets[i], classes)];
    }
    for (Index c = 0; c < std::ssize(all.volume_errors); ++c) {
      const auto [mean, scale] = Calibration::volume_estimate(result.volumes.example(n), classes, c);
      all.volume_errors[c].push_back(std::abs(volumes[c] - mean) / scale);
    }
  }
}

template <class T, class B>
void add_outcomes(const PreparedMembers<T, B>& nets, const Labelled<T>& batch, PredictOptions options,
                  std::optional<Activation> activation, Outcomes& all) {
  const auto add = [&](const auto& result) {
    add_outcomes(result, batch.targets.values, all), all.calibration = result.calibration;
  };
  const std::size_t known = all.positions.size();
  options.first_example += all.examples;
  all.of_classes = batch.has_classes();
  all.of_classes ? add(classify_together(nets, batch.inputs, options, activation))
                 : add(predict_together(nets, batch.inputs, options));
  all.examples += batch.inputs.examples();
  const auto is_nan = [](const Outcome& one) { return std::isnan(one.error + one.uncertainty); };
  if (std::ranges::any_of(std::span(all.positions).subspan(known), is_nan))
    fail<ArgumentError>("the network gives NaN for one of the labelled examples");
}

template <class T, class B>
Outcomes outcomes_of(const PreparedMembers<T, B>& nets, const LabelledBatches<T>& batches,
                     const PredictOptions& options, std::optional<Activation> activation) {
  Outcomes all;
  batches.for_each([&](const Labelled<T>& batch) { add_outcomes(nets, batch, options, activation, all); });
  if (all.positions.empty()) fail<ArgumentError>("expected at least one target that is not left out");
  return all;
}

/// The scalar of a network, or of an ensemble's members.
template <class Nets>
using ScalarOfAny = ScalarOf<typename decltype(prepared_members(std::declval<const Nets&>()))::value_type>;

}  // namespace detail
}  // namespace mcdrop
