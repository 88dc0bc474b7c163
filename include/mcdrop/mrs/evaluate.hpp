#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "mcdrop/mrs/examples.hpp"
#include "mcdrop/mrs/model.hpp"
#include "mcdrop/mrs/posterior.hpp"
#include "mcdrop/mrs/result.hpp"

namespace mcdrop::mrs {

struct EvaluateOptions {
  Index spectra = 10000;
  Index passes = 50;
  std::optional<Prior> prior{};  ///< By default, the model's.
  std::optional<Range> snr{};    ///< By default, the model's.
  std::uint64_t seed = 0;
  int threads = 0;
  std::function<void(Index done, Index total)> progress{};
};

/// The start of the lowest step of 10 in SNR from which on the mean of `errors` is at most `limit` in every step.
/// Steps with fewer than `enough` spectra say nothing.
inline std::optional<double> least_snr(const Eigen::VectorXd& errors, const Eigen::VectorXd& snr, double limit,
                                       Index enough = 30) {
  std::map<double, std::vector<double>, std::greater<>> steps;
  for (Index i = 0; i < errors.size(); ++i) steps[10 * std::floor(snr[i] / 10)].push_back(errors[i]);
  std::optional<double> least;
  for (const auto& [start, step] : steps) {
    if (std::ssize(step) < enough) continue;
    if (Eigen::VectorXd::Map(step.data(), std::ssize(step)).mean() > limit) break;
    least = std::max(start, std::floor(snr.minCoeff()));
  }
  return least;
}

namespace detail {

inline Eigen::VectorXd percent_errors(const Eigen::VectorXd& estimate, const Eigen::VectorXd& truth) {
  return 100 * (estimate.array() / truth.array() - 1).abs();
}

/// Fills in the scores from the points.
inline void score(Evaluation& result, const Model& model) {
  const Reported& reported = model.network.reported();
  const Index metabolites = model.bases.size();
  Eigen::VectorXd middles(metabolites);
  for (Index k = 0; k < metabolites; ++k) middles[k] = metabolite_prior(model.bases.names[k]).healthy.middle();

  for (Index k = 0; k < std::ssize(reported.names); ++k) {
    const Eigen::VectorXd truth = result.truth.col(k), estimate = result.estimate.col(k);
    const Eigen::VectorXd errors = percent_errors(estimate, truth);
    const double middle = reported.weights.row(k).dot(middles);
    result.scores.push_back(
        {.name = reported.names[k],
         .mape = errors.mean(),
         .mid_range_mape = percent_errors(Eigen::VectorXd::Constant(truth.size(), middle), truth).mean(),
         .slope = regression_slope(truth, estimate),
         .uncertainty_percent = result.uncertainty_percent.col(k).mean(),
         .snr_for_10_percent = least_snr(errors, result.snr, 10)});
    if (k >= metabolites) continue;
    result.mean_mape += result.scores.back().mape / metabolites;
    result.mean_mid_range_mape += result.scores.back().mid_range_mape / metabolites;
  }
}

}  // namespace detail

/// Lee and Kim's test: quantifies simulated spectra that no training has seen, and scores the concentrations.
inline Evaluation evaluate_model(const Model& model, const EvaluateOptions& options = {}) {
  if (options.spectra < 2) fail<ArgumentError>("evaluation: expected at least 2 spectra, got ", options.spectra);
  const Cpu::ThreadLimit limit(options.threads);
  SimulationOptions simulation = model.info.training.simulation;
  simulation.prior = options.prior.value_or(simulation.prior);
  if (options.snr) simulation.snr = options.snr;
  const ExampleSource source(model.bases, simulation, options.seed);

  const Eigen::MatrixXd& weights = model.network.reported().weights;
  Evaluation result;
  result.truth = result.estimate = result.uncertainty_percent = Eigen::MatrixXd::Zero(options.spectra, weights.rows());
  result.snr.resize(options.spectra);
  constexpr Index chunk = 64;
  for (Index first = 0; first < options.spectra; first += chunk) {
    const Index count = std::min(chunk, options.spectra - first);
    const Examples examples = source(Split::test, first, count);
    const Posterior found = posterior(model.network, examples.inputs, {.passes = options.passes, .seed = options.seed});
    result.truth.middleRows(first, count) = (weights * examples.concentrations).transpose();
    result.estimate.middleRows(first, count) = examples.scales.asDiagonal() * found.amplitudes.transpose();
    result.uncertainty_percent.middleRows(first, count) = found.uncertainty_percent.transpose();
    result.snr.segment(first, count) = examples.snr;
    if (options.progress) options.progress(first + count, options.spectra);
  }
  detail::score(result, model);
  return result;
}

}  // namespace mcdrop::mrs
