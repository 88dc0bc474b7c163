#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/quantify/conclusion.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

namespace detail {

inline Eigen::MatrixXd percent_errors(const Eigen::MatrixXd& estimate, const Eigen::MatrixXd& truth) {
  return 100 * (estimate.array() / truth.array() - 1).abs();
}

/// What the scores need of each spectrum and quantity, beyond what an `Evaluation` keeps.
struct Tallies {
  Eigen::ArrayXXd ratio_held, flagged_prior, standard_errors;
};

inline void record(Evaluation& result, Tallies& tallies, Index i, const SimulatedCase& known,
                   const JointAnalysis& analysis, Estimator estimator) {
  const Reported& reported = analysis.model.reported;
  const Quantification found = conclude(analysis, estimator, 1);
  const Eigen::VectorXd truth = product(reported.weights, known.simulated.concentrations);
  result.truth.row(i) = truth;
  result.published.row(i) = analysis.unit * analysis.network;
  result.snr[i] = known.simulated.snr;
  result.diseased[i] = known.simulated.diseased ? 1 : 0;
  result.misfit[i] = found.misfit.empty() ? 0 : 1;
  for (Index k = 0; k < truth.size(); ++k) {
    const Estimate& estimate = found.estimates[k];
    result.estimate(i, k) = estimate.concentration;
    result.uncertainty_percent(i, k) = analysis.uncertainty_percent[k];
    result.low95(i, k) = estimate.low95;
    result.high95(i, k) = estimate.high95;
    result.prior_free(i, k) = estimate.prior_free;
    tallies.ratio_held(i, k) =
        is_within(truth[k] / truth[reported.creatine], estimate.ratio_low95, estimate.ratio_high95);
    tallies.flagged_prior(i, k) = estimate.flag == Flag::prior;
  }
  const auto limits = analysis.model.intervals.scores.middleCols(IntervalLimits::column(estimator, false), 2).array();
  const Eigen::ArrayXd scores = Skewed(analysis.estimates(estimator).distribution).score(truth / analysis.unit);
  tallies.standard_errors.row(i) = 1.96 * (2 * scores - limits.rowwise().sum()) / (limits.col(1) - limits.col(0));
}

inline void score_quantities(Evaluation& result, const Tallies& tallies, const Model& model) {
  const Reported& reported = model.reported;
  const Index metabolites = model.bases.size();
  const Eigen::VectorXd middles = product(reported.weights, usual_concentrations(model.bases.names));
  for (Index k = 0; k < middles.size(); ++k) {
    const Eigen::VectorXd truth = result.truth.col(k), estimate = result.estimate.col(k);
    const Eigen::VectorXd errors = percent_errors(estimate, truth);
    const Score& score = result.scores.emplace_back(
        Score{.name = reported.names[k],
              .mape = errors.mean(),
              .mid_range_mape = percent_errors(Eigen::VectorXd::Constant(truth.size(), middles[k]), truth).mean(),
              .slope = regression_slope(truth, estimate),
              .uncertainty_percent = result.uncertainty_percent.col(k).mean(),
              .snr_for_10_percent = least_snr(errors, result.snr, 10),
              .published_mape = percent_errors(result.published.col(k), truth).mean(),
              .coverage = coverage(result.low95.col(k), result.high95.col(k), truth),
              .ratio_coverage = tallies.ratio_held.col(k).mean(),
              .flagged_prior = tallies.flagged_prior.col(k).mean()});
    if (k >= metabolites) continue;
    result.mean_mape += score.mape / metabolites;
    result.mean_mid_range_mape += score.mid_range_mape / metabolites;
    result.mean_published_mape += score.published_mape / metabolites;
  }
}

inline void score_subsets(Evaluation& result, Index metabolites) {
  const auto add = [&](const std::string& name, const auto& belongs) {
    Subset subset{name};
    for (Index i = 0; i < result.snr.size(); ++i) {
      if (!belongs(i)) continue;
      const auto row = [&](const Eigen::MatrixXd& values) { return values.row(i).head(metabolites); };
      ++subset.spectra;
      subset.coverage +=
          (coverage(row(result.low95), row(result.high95), row(result.truth)) - subset.coverage) / subset.spectra;
      subset.misfits += (result.misfit[i] - subset.misfits) / subset.spectra;
    }
    if (subset.spectra > 0) result.subsets.push_back(subset);
  };
  add("All", [](Index) { return true; });
  const Eigen::VectorXd edges = Eigen::VectorXd::LinSpaced(4, result.snr.minCoeff(), result.snr.maxCoeff());
  for (Index third = 0; third < 3 && edges[3] > edges[0]; ++third) {
    add(text("SNR ", std::lround(edges[third]), "-", std::lround(edges[third + 1])),
        [&](Index i) { return is_within(result.snr[i], edges[third], edges[third + 1]); });
  }
  add("Diseased", [&](Index i) { return result.diseased[i] == 1; });
}

/// The mean MAPE of the network alone, for several numbers of passes.
inline std::vector<Evaluation::AtPasses> score_passes(const Model& model, const LabelledInputs& examples,
                                                      std::uint64_t seed) {
  std::vector<Evaluation::AtPasses> curve;
  const Eigen::MatrixXd truth = examples.concentrations * examples.scales.cwiseInverse().asDiagonal();
  for (const Index passes : {1, 2, 5, 10, 20, 50, 100}) {
    const Eigen::MatrixXd found = model.network.amplitudes(examples.inputs, {.passes = passes, .seed = seed});
    curve.push_back({passes, percent_errors(found, truth).mean()});
  }
  return curve;
}

}  // namespace detail

MCDROP_DEFINITION std::optional<double> least_snr(const Eigen::VectorXd& errors, const Eigen::VectorXd& snr,
                                                  double limit, Index enough) {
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

MCDROP_DEFINITION Evaluation evaluate_model(const Model& model, const EvaluateOptions& options) {
  const Index count = options.spectra, metabolites = model.bases.size();
  if (count < 2) fail<ArgumentError>("evaluation: expected at least 2 spectra, got ", count);
  const cpu::ThreadLimit limit(options.threads);
  SimulationOptions simulation = model.info.training.simulation;
  simulation.prior = options.prior.value_or(simulation.prior);
  if (options.snr) simulation.snr = options.snr;
  const SimulatedSet source(model.bases, simulation, options.seed);

  Evaluation result;
  const Eigen::MatrixXd zeros = Eigen::MatrixXd::Zero(count, model.reported.weights.rows());
  result.truth = result.estimate = result.uncertainty_percent = result.low95 = result.high95 = zeros;
  result.prior_free = result.published = zeros;
  result.snr.resize(count);
  result.diseased = result.misfit = Eigen::ArrayXi::Zero(count);
  detail::Tallies tallies{zeros, zeros, zeros};
  analyse_simulations(model, source, Split::test, count, {.passes = options.passes, .seed = options.seed},
                      options.progress, [&](Index i, const SimulatedCase& known, const JointAnalysis& analysis) {
                        detail::record(result, tallies, i, known, analysis, options.estimator);
                      });

  detail::score_quantities(result, tallies, model);
  detail::score_subsets(result, metabolites);
  result.reliability = reliability_curve(tallies.standard_errors.leftCols(metabolites));
  const Eigen::MatrixXd widths = 50 * (result.high95 - result.low95).cwiseQuotient(result.estimate);
  result.by_uncertainty = agreement(result.uncertainty_percent.leftCols(metabolites),
                                    detail::percent_errors(result.published, result.truth).leftCols(metabolites));
  result.by_interval = agreement(widths.leftCols(metabolites),
                                 detail::percent_errors(result.estimate, result.truth).leftCols(metabolites));
  result.by_passes = detail::score_passes(model, source(Split::test, 0, std::min<Index>(count, 1000)), options.seed);
  return result;
}

}  // namespace mcdrop::mrs
