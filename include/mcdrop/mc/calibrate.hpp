#pragma once

// Turns the spread of a network's passes into error bars. A factor on the rates, and a temperature or a noise level,
// are fitted by likelihood, which sets the relative widths. Conformal prediction then sets their overall scale.

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "mcdrop/mc/outcomes.hpp"

namespace mcdrop {
namespace detail {

/// A candidate, with the mean negative log-likelihood that it gives the held-out examples.
struct Fit {
  Calibration calibration;
  double loss = HUGE_VAL;
};

inline ConformalScores conformal_scores(std::vector<double> scores, Index examples) {
  constexpr Index most = 20'000;
  if (scores.empty()) fail<ArgumentError>("expected at least one target that is present");
  std::ranges::sort(scores);
  ConformalScores kept{examples, std::vector<float>(std::min(std::ssize(scores), most))};
  for (Index i = 0, count = std::ssize(kept.sorted); i < count; ++i) {
    const double score = std::min(scores[divide_up((i + 1) * std::ssize(scores), count) - 1], 1e38);
    const auto nearest = static_cast<float>(score);
    kept.sorted[i] = nearest < score ? std::nextafter(nearest, HUGE_VALF) : nearest;
  }
  return kept;
}

/// The effective number of independent scores (Kish's design effect). The positions of one example tend to be missed
/// together, so this is estimated from how much the coverage under `bound` varies between examples.
inline double independent_scores(const std::vector<double>& scores, const std::vector<Index>& examples, double bound) {
  const auto count = static_cast<double>(scores.size());
  const double held =
      static_cast<double>(std::ranges::count_if(scores, [=](double score) { return score <= bound; })) / count;
  std::vector<double> excess(examples.back() + 1);
  for (std::size_t i = 0; i < scores.size(); ++i) excess[examples[i]] += ((scores[i] <= bound ? 1 : 0) - held) / count;
  const double variance = std::inner_product(excess.begin(), excess.end(), excess.begin(), 0.0);
  return variance > 0 ? std::min(held * (1 - held) / variance, count) : 0;
}

/// Explains the squared errors as a multiple of the network's variance plus a constant noise, in the proportion with
/// the best likelihood.
inline Fit fit_noise(const Outcomes& outcomes, Calibration calibration) {
  const Index kinds = outcomes.output.rank() == 2 ? outcomes.output.channels() : 1;
  std::vector<double> squares(kinds), variances(kinds), counts(kinds);
  for (const Outcome& one : outcomes.positions) {
    squares[one.place % kinds] += one.error * one.error, variances[one.place % kinds] += one.uncertainty;
    ++counts[one.place % kinds];
  }
  double whole_spread = HUGE_VAL;  // The largest `spread` that leaves no element with a negative noise.
  for (Index k = 0; k < kinds; ++k) whole_spread = std::min(whole_spread, squares[k] / variances[k]);
  Fit best;
  for (const double share : {0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97}) {
    calibration.spread = std::isfinite(whole_spread) ? share * whole_spread : 0;
    calibration.noise.resize(kinds);
    for (Index k = 0; k < kinds; ++k) {
      calibration.noise[k] =
          static_cast<float>((squares[k] - calibration.spread * variances[k]) / std::max(counts[k], 1.0));
    }
    double loss = 0;
    for (const Outcome& one : outcomes.positions) {
      const double sd = calibration.error_sd(one.uncertainty, one.place);
      loss += (std::log(sd) + std::pow(one.error / sd, 2) / 2) / static_cast<double>(outcomes.positions.size());
    }
    if (loss < best.loss || share == 0) best = {calibration, loss};
  }
  return best;
}

/// Where the classes of a network's output lie, and whether it gives probabilities. Windows have them along axis 1.
template <class T, class B>
ClassScores class_scores_for(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options) {
  if (!options.window.empty()) return {.are_probabilities = Windowed<T, B>(net, inputs, options).gives_probabilities()};
  return net.planned(request_for(net, inputs.example_types(), options))->classes;
}

/// The temperature divides each pass's logits (Laves et al. 2019), so it is fitted to the passes themselves.
class TemperatureFit {
 public:
  template <class T, class B>
  void add(const PreparedMembers<T, B>& nets, const Labelled<T>& batch, PredictOptions options, Activation activation) {
    const auto& [inputs, targets] = batch;
    const Index count = targets.shape().example_size(), examples = inputs.examples();
    const ClassScores scores = class_scores_for(nets.front(), inputs, options);
    options.until = {};
    // The passes of large outputs are held for one example at a time.
    for (Index first = 0, together = count > fitted_positions ? 1 : 256; first < examples; first += together) {
      const Inputs<T> some = inputs.part(first, std::min(together, examples - first));
      options.first_example = std::exchange(examples_, examples_ + some.examples());
      const Tensor<T> passes = sample_together(nets, some, options);
      const ClassHead head(passes.shape().with_batch(1), scores, options, activation);
      const Index size = head.positions(), channels = activation == Activation::sigmoid ? 1 : head.channels(),
                  classes = std::max<Index>(channels, 2);
      check_targets(targets.values, head.shape(examples, head.channels()),
                    examples * head.rows() * head.entropies() * size);
      std::vector<double> logits(options.passes * classes);
      for (Index n = 0; n < some.examples(); ++n) {
        for (const Index i : some_positions(count, fitted_positions)) {
          const T truth = targets.values.example(first + n)[i];
          if (truth < 0) continue;
          for (Index k = 0; k < options.passes * channels; ++k) {
            const Index pass = k / channels, c = k % channels, at = (i / size * channels + c) * size + i % size;
            logits[pass * classes + classes - channels + c] = head.logit(passes.example(n * options.passes + pass)[at]);
          }
          add_position(logits, classes, class_number(truth, classes));
        }
      }
    }
  }

  Fit best(Calibration calibration) const {
    // A weak prior keeps the temperature near 1 where the examples say little, as when all of them are right.
    auto losses = losses_;
    for (Index step = 0; step < steps; ++step) losses[step] += std::pow(std::log(temperature_at(step)), 2);
    const Index least = std::ranges::min_element(losses) - losses.begin();
    calibration.temperature = temperature_at(least);
    return {calibration, losses[least] / positions_};
  }

 private:
  static constexpr Index steps = 25, fitted_positions = 64;

  /// The temperatures that are tried, from 1/4 to 16.
  static double temperature_at(Index step) { return std::exp2(static_cast<double>(step - 8) / 4); }

  /// `logits` are (passes, classes).
  void add_position(const std::vector<double>& logits, Index classes, Index truth) {
    const Eigen::Map<const Eigen::ArrayXXd> all(logits.data(), classes, std::ssize(logits) / classes);
    const Eigen::ArrayXXf against = (all.rowwise() - all.row(truth)).cast<float>();
    Eigen::ArrayXXf odds;
    for (Index step = 0; step < steps; ++step) {
      odds = (against * static_cast<float>(1 / temperature_at(step))).min(80).max(-80).exp();
      const double chance = odds.colwise().sum().inverse().mean();
      losses_[step] -= std::log(std::max(chance, 1e-30));
    }
    ++positions_;
  }

  std::array<double, steps> losses_{};
  double positions_ = 0;
  Index examples_ = 0;
};

/// The best of three factors on the rates, each with its best temperature or noise.
template <class T, class B>
Calibration fit_likelihood(const PreparedMembers<T, B>& nets, const LabelledBatches<T>& batches, PredictOptions options,
                           Activation activation) {
  constexpr std::array factors{1.0, 0.5, 2.0};
  std::array<TemperatureFit, factors.size()> temperatures;
  std::array<Outcomes, factors.size()> outcomes;
  Calibration start{.output = options.output,
                    .log_variance = options.log_variance,
                    .activation = activation,
                    .members = std::ssize(nets)};
  double examples = 0;
  batches.for_each([&](const Labelled<T>& batch) {
    start.of_classes = batch.has_classes(), examples += static_cast<double>(batch.inputs.examples());
    for (std::size_t i = 0; i < factors.size(); ++i) {
      options.rate_factor = factors[i];
      start.of_classes ? temperatures[i].add(nets, batch, options, activation)
                       : add_outcomes(nets, batch, options, {}, outcomes[i]);
    }
  });
  Fit best;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    start.rate_factor = factors[i];
    Fit fit = start.of_classes ? temperatures[i].best(start) : fit_noise(outcomes[i], start);
    if (i > 0) fit.loss += 2 / examples;  // A penalty, so that the rate changes only for a gain beyond chance.
    if (i == 0 || fit.loss < best.loss) best = std::move(fit);
  }
  return best.calibration;
}

template <class T, class B>
SharedCalibration calibration_for(PreparedMembers<T, B> nets, const LabelledBatches<T>& batches, PredictOptions options,
                                  Activation activation) {
  if (options.dropout || !options.rates.empty() || options.last_layers)
    fail<ArgumentError>("calibrate chooses the rates itself");
  validate(options);
  for (auto& net : nets) net.set_calibration(nullptr);
  Calibration chosen = fit_likelihood(nets, batches, options, activation);
  options.rate_factor = chosen.rate_factor, options.temperature = chosen.temperature;
  const Outcomes outcomes = outcomes_of(nets, batches, options, activation);
  std::vector<double> scores;
  std::vector<Index> examples;
  for (const Outcome& one : outcomes.positions) {
    if (chosen.of_classes && !one.conformal) continue;
    scores.push_back(one.conformal ? *one.conformal
                                   : std::abs(one.error) / chosen.error_sd(one.uncertainty, one.place));
    examples.push_back(one.example);
  }
  chosen.axis = outcomes.axis;
  chosen.scores = conformal_scores(scores, outcomes.examples);
  chosen.scores.independent =
      independent_scores(scores, examples, chosen.scores.sorted[chosen.scores.sorted.size() * 9 / 10]);
  for (const std::vector<double>& errors : outcomes.volume_errors)
    chosen.volumes.push_back(conformal_scores(errors, outcomes.examples));
  return std::make_shared<Calibration>(std::move(chosen));
}

}  // namespace detail

/// Returns a calibrated copy of a prepared or imported network, or of a vector of them. Its results have `interval`,
/// `sets` and `volume_interval`. The examples must not have been trained on, and must come from the same distribution
/// as later ones. They are predicted four times.
template <class Nets>
Nets calibrate(Nets nets, const LabelledBatches<detail::ScalarOfAny<Nets>>& held_out,
               const PredictOptions& options = {}, Activation activation = Activation::softmax) {
  const SharedCalibration found =
      detail::calibration_for(detail::prepared_members(nets), held_out, options, activation);
  if constexpr (Ensemble<Nets>) {
    for (auto& member : nets) member.set_calibration(found);
  } else {
    nets.set_calibration(found);
  }
  return nets;
}

}  // namespace mcdrop
