#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

namespace detail {

inline constexpr Index test_chunk = 64;

inline SimulatedSet test_source(const Model& model, const EvaluateOptions& options) {
  if (options.spectra < 2) fail<ArgumentError>("evaluation: expected at least 2 spectra, got ", options.spectra);
  SimulationOptions simulation = model.info.training.simulation;
  simulation.prior = options.prior.value_or(simulation.prior);
  if (options.snr) simulation.snr = options.snr;
  return {model.bases, simulation, options.seed};
}

/// What the scores need of each spectrum and quantity, beyond what an `Evaluation` keeps.
struct Tallies {
  Eigen::ArrayXXd ratio_held, flagged_prior, standard_errors;
};

inline void record(Evaluation& result, Tallies& tallies, Index i, const Reported& reported,
                   const Quantification& found) {
  const Eigen::VectorXd truth = result.truth.row(i);
  result.misfit[i] = found.misfit.empty() ? 0 : 1;
  for (Index k = 0; k < truth.size(); ++k) {
    const Estimate& estimate = found.at(reported.names[k]);
    result.estimate(i, k) = found.estimator == Estimator::published ? result.published(i, k) : estimate.concentration;
    result.low95(i, k) = estimate.low95;
    result.high95(i, k) = estimate.high95;
    result.prior_free(i, k) = estimate.prior_free;
    tallies.ratio_held(i, k) =
        is_within(truth[k] / truth[reported.creatine], estimate.ratio_low95, estimate.ratio_high95);
    tallies.flagged_prior(i, k) = estimate.flag == Flag::prior;
    // An interval is symmetric on the scale of cube roots.
    const double low = std::cbrt(estimate.low95), high = std::cbrt(estimate.high95);
    tallies.standard_errors(i, k) = 1.96 * (2 * std::cbrt(truth[k]) - low - high) / (high - low);
  }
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

MCDROP_DEFINITION NetworkTest test_network(const Model& model, const EvaluateOptions& options) {
  const SimulatedSet source = detail::test_source(model, options);
  const cpu::ThreadLimit limit(options.threads);
  const Eigen::MatrixXd zeros = Eigen::MatrixXd::Zero(options.spectra, model.reported.weights.rows());
  NetworkTest result{zeros, zeros, zeros, Eigen::VectorXd(options.spectra)};
  for (Index first = 0; first < options.spectra; first += detail::test_chunk) {
    const Index count = std::min(detail::test_chunk, options.spectra - first);
    const LabelledInputs known = source(Split::test, first, count);
    const NetworkPrediction found =
        model.network.predict(known.inputs, {.passes = options.passes, .seed = options.seed});
    result.truth.middleRows(first, count) = product(model.reported.weights, known.concentrations).transpose();
    result.published.middleRows(first, count) = known.scales.asDiagonal() * found.amplitudes.transpose();
    result.uncertainty_percent.middleRows(first, count) = found.uncertainty_percent.transpose();
    result.snr.segment(first, count) = known.snr;
  }
  return result;
}

MCDROP_DEFINITION Evaluation evaluate_model(const Model& model, const EvaluateOptions& options) {
  const Index count = options.spectra, metabolites = model.bases.size();
  const SimulatedSet source = detail::test_source(model, options);
  const cpu::ThreadLimit limit(options.threads);
  Evaluation result;
  static_cast<NetworkTest&>(result) = test_network(model, options);
  const Eigen::MatrixXd zeros = Eigen::MatrixXd::Zero(count, model.reported.weights.rows());
  result.estimate = result.low95 = result.high95 = result.prior_free = zeros;
  result.diseased = result.misfit = Eigen::ArrayXi::Zero(count);
  detail::Tallies tallies{zeros, zeros, zeros};
  const QuantifyOptions fit_alone{.scaling = {.relaxation = Relaxation::none},
                                  .basis = model.bases.built_in ? nullptr : &model.bases,
                                  .mm_per_unit = 1};
  for (Index first = 0; first < count; first += detail::test_chunk) {
    const std::vector<SimulatedCase> cases =
        source.cases(Split::test, first, std::min(detail::test_chunk, count - first));
    side_by_side(std::ssize(cases), [&](Index i) {
      Quantification found = quantify(cases[i].simulated.fid, fit_alone);
      found.estimator = options.estimator;
      result.diseased[first + i] = cases[i].simulated.diseased ? 1 : 0;
      detail::record(result, tallies, first + i, model.reported, found);
    });
    if (options.progress) options.progress(first + std::ssize(cases), count);
  }

  detail::score_quantities(result, tallies, model);
  detail::score_subsets(result, metabolites);
  result.reliability = reliability_curve(tallies.standard_errors.leftCols(metabolites));
  const Eigen::MatrixXd widths = 50 * (result.high95 - result.low95).cwiseQuotient(result.estimate);
  result.by_uncertainty =
      agreement(result.uncertainty_percent.leftCols(metabolites), result.errors().leftCols(metabolites));
  result.by_interval =
      agreement(widths.leftCols(metabolites), percent_errors(result.estimate, result.truth).leftCols(metabolites));
  result.by_passes = detail::score_passes(model, source(Split::test, 0, std::min<Index>(count, 1000)), options.seed);
  return result;
}

}  // namespace mcdrop::mrs
