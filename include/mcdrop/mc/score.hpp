#pragma once

// How far a network's uncertainty can be believed, on labelled examples.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "mcdrop/mc/outcomes.hpp"
#include "mcdrop/stats/classification.hpp"

namespace mcdrop {

/// The scores are means over positions. Those that do not apply to real targets are NaN.
struct Scores {
  double error = 0;     ///< The share of wrong classes, or the root of the mean squared error.
  double nll = 0;       ///< The negative log-likelihood in nats. For real targets it is a Gaussian's.
  double brier = 0;     ///< The squared distance of the probabilities from the truth.
  double ece = 0;       ///< The expected calibration error: the mean gap of the reliability curve.
  double coverage = 0;  ///< How often the intervals or the sets of the level hold the truth.
  /// How well the uncertainty ranks the errors above the rest. For real targets, the worst tenth count as errors.
  double auroc = 0;
  double aurc = 0;  ///< The area under the risk-coverage curve.
  /// (stated, observed): a class's confidence and its accuracy, or an interval's level and its coverage.
  std::vector<std::array<double, 2>> reliability{};
  /// (share, error): the error among that share of the positions which are least uncertain.
  std::vector<std::array<double, 2>> risk_coverage{};
};

namespace detail {

/// How often the intervals or sets at `level` hold the truth. Without a calibration, an interval is a Gaussian's with
/// the passes' SD, and a set holds the most probable classes whose probabilities add up to the level.
inline double coverage_of(const Outcomes& outcomes, bool of_classes, double level) {
  const Calibration* calibration = outcomes.calibration.get();
  const double bound = calibration ? calibration->scores.bound(level) : 0;
  double held = 0, count = 0;
  for (const Outcome& one : outcomes.positions) {
    if (of_classes && !one.conformal) continue;
    ++count;
    if (of_classes) {
      held += calibration ? *one.conformal <= bound : one.ranked_above < level;
    } else if (calibration) {
      held += std::abs(one.error) <= bound * calibration->error_sd(one.uncertainty, one.place);
    } else {
      held += one.error == 0 || std::erf(std::abs(one.error) / std::sqrt(2 * one.uncertainty)) <= level;
    }
  }
  return held / count;
}

inline void score_classes(const Outcomes& outcomes, Scores& scores) {
  const auto count = static_cast<double>(outcomes.positions.size());
  ConfidenceBins sums;
  for (const Outcome& one : outcomes.positions) {
    scores.nll -= std::log(std::max(one.of_truth, 1e-30)) / count;
    scores.brier += one.brier / count;
    sums.add(one.of_choice, one.error == 0);
  }
  for (const auto& [members, confidence, right] : sums.bins) {
    if (members > 0) scores.reliability.push_back({confidence / members, right / members});
  }
  scores.ece = sums.calibration_error();
}

inline void score_regression(const Outcomes& outcomes, Scores& scores) {
  const Calibration calibration = outcomes.calibration ? *outcomes.calibration : Calibration{};
  for (const Outcome& one : outcomes.positions) {
    const double sd = calibration.error_sd(one.uncertainty, one.place);
    scores.nll += (std::log(2 * std::numbers::pi * sd * sd) + std::pow(one.error / sd, 2)) / 2 /
                  static_cast<double>(outcomes.positions.size());
  }
  scores.brier = NAN;
  for (int step = 1; step < 20 && (!outcomes.calibration || step <= (20 - step) * calibration.scores.examples);
       ++step) {
    scores.reliability.push_back({step / 20.0, coverage_of(outcomes, false, step / 20.0)});
  }
  for (const auto& [stated, observed] : scores.reliability)
    scores.ece += std::abs(stated - observed) / static_cast<double>(scores.reliability.size());
}

inline void score_ranking(std::vector<Outcome> positions, bool of_classes, Scores& scores) {
  constexpr Index points = 100;
  const Index count = std::ssize(positions);
  const auto size_of_error = [](const Outcome& one) { return std::abs(one.error); };
  std::ranges::nth_element(positions, positions.begin() + (count - 1) * 9 / 10, {}, size_of_error);
  const double tolerated = of_classes ? 0 : size_of_error(positions[(count - 1) * 9 / 10]);
  std::ranges::sort(positions, {}, &Outcome::uncertainty);
  double squares = 0, wrong = 0, right = 0, ranked_pairs = 0;
  for (Index first = 0, end = 0; first < count; first = end) {
    const double wrong_before = wrong, right_before = right;
    for (; end < count && positions[end].uncertainty == positions[first].uncertainty; ++end) {
      ++(size_of_error(positions[end]) > tolerated ? wrong : right);
      squares += std::pow(positions[end].error, 2);
    }
    ranked_pairs += (wrong - wrong_before) * (right_before + right) / 2;  // Ties count half.
    const double share = static_cast<double>(end) / static_cast<double>(count),
                 mean = squares / static_cast<double>(end);
    scores.error = of_classes ? mean : std::sqrt(mean);
    scores.aurc += scores.error * static_cast<double>(end - first) / static_cast<double>(count);
    if (end * points / count > first * points / count) scores.risk_coverage.push_back({share, scores.error});
  }
  scores.auroc = ranked_pairs / (wrong * right);
}

}  // namespace detail

/// Scores a network or an ensemble. `level` applies to `Scores::coverage`. At most 4,096 positions of each example are
/// scored.
template <class Nets>
Scores score(const Nets& nets, const LabelledBatches<detail::ScalarOfAny<Nets>>& batches,
             const PredictOptions& options = {}, double level = 0.9, std::optional<Activation> activation = {}) {
  check_level(level);
  Outcomes outcomes = detail::outcomes_of(detail::prepared_members(nets), batches, options, activation);
  const bool of_classes = outcomes.of_classes;
  if (outcomes.calibration && outcomes.calibration->of_classes != of_classes) outcomes.calibration.reset();
  Scores scores{.coverage = detail::coverage_of(outcomes, of_classes, level)};
  of_classes ? detail::score_classes(outcomes, scores) : detail::score_regression(outcomes, scores);
  detail::score_ranking(std::move(outcomes.positions), of_classes, scores);
  return scores;
}

}  // namespace mcdrop
