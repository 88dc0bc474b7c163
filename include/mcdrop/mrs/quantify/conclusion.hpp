#pragma once

// Turns an analysis into a result: estimates with their intervals and flags.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "mcdrop/mrs/quantify/estimators.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs {

/// Above this shrinkage, the posterior's SD is over four fifths of the prior's.
inline constexpr double shrinkage_of_prior_flag = 0.64;

namespace detail {

/// `limits` has a row per name: the low and high scores of amounts, then of ratios.
inline Quantification conclude(const Analysis& analysis, const PointEstimates& found, const Eigen::MatrixXd& limits,
                               std::optional<double> mm_per_unit) {
  const Reported& reported = analysis.reported;
  struct Column {
    Eigen::ArrayXd value, low, high, free, bound;
  };
  const auto column = [&](std::optional<Index> over, double factor) {
    const Eigen::ArrayXd value = found.values / (over ? found.values[*over] : 1);
    const Skewed belief(over ? found.distribution.over(*over) : found.distribution);
    const Index low = over ? 2 : 0;
    const Gaussian free = over ? analysis.prior_free.over(*over) : analysis.prior_free;
    return Column{factor * value, factor * belief.value(limits.col(low)).min(value),
                  factor * belief.value(limits.col(low + 1)).max(value), factor * free.mean, factor * free.sd()};
  };
  Quantification result{
      .estimates = {}, .millimolar = mm_per_unit.has_value(), .quality = analysis.quality, .misfit = analysis.misfit};
  if (result.misfit.empty()) result.reference = reference_of(analysis);
  const Column ratio = column(reported.creatine, result.reference == "tCr" ? 1 : NAN);
  const Column own =
      mm_per_unit ? column({}, *mm_per_unit * analysis.unit) : column(index_of(reported.names, result.reference), 1);
  for (Index k = 0; k < found.values.size(); ++k) {
    const double shrinkage = analysis.shrinkage[k];
    result.estimates.push_back({.name = reported.names[k],
                                .concentration = own.value[k],
                                .ratio_tcr = ratio.value[k],
                                .low95 = own.low[k],
                                .high95 = own.high[k],
                                .ratio_low95 = ratio.low[k],
                                .ratio_high95 = ratio.high[k],
                                .prior_free = own.free[k],
                                .crlb = own.bound[k],
                                .prior_free_ratio_tcr = ratio.free[k],
                                .ratio_crlb = ratio.bound[k],
                                .shrinkage = shrinkage,
                                .flag = !result.misfit.empty()                ? Flag::misfit
                                        : shrinkage > shrinkage_of_prior_flag ? Flag::prior
                                                                              : Flag::none});
  }
  return result;
}

/// The distribution of both, taken as independent.
inline Gaussian joined(const Gaussian& first, const Gaussian& second) {
  const Index size = first.mean.size(), more = second.mean.size();
  Gaussian both{Eigen::VectorXd(size + more), Eigen::MatrixXd::Zero(size + more, size + more)};
  both.mean << first.mean, second.mean;
  both.covariance.topLeftCorner(size, size) = first.covariance;
  both.covariance.bottomRightCorner(more, more) = second.covariance;
  return both;
}

}  // namespace detail

/// The estimates of a trained model, their flags and the quality. With no `mm_per_unit`, the concentrations are ratios.
inline Quantification conclude(const JointAnalysis& analysis, Estimator estimator, std::optional<double> mm_per_unit) {
  const Model& model = analysis.model;
  const auto limits = model.intervals.scores.middleCols(IntervalLimits::column(estimator, false), 4);
  Quantification result = detail::conclude(analysis, analysis.estimates(estimator), limits, mm_per_unit);
  result.estimator = estimator;
  return result;
}

/// The same for the fit alone, whose intervals are the posterior's. Macromolecules and lipids follow the sums.
inline Quantification conclude(Analysis analysis, const FitModel& model, std::optional<double> mm_per_unit) {
  PointEstimates found{likeliest(analysis.posterior.mean, analysis.posterior.covariance.diagonal(), model.reported,
                                 model.amounts.typical()),
                       analysis.posterior};
  const Gaussian broad = detail::joined(analysis.macromolecules, analysis.lipids);
  Reported& reported = analysis.reported;
  reported.names.insert(reported.names.end(), {"MM", "Lip"});
  found.distribution = detail::joined(found.distribution, broad);
  analysis.prior_free = detail::joined(analysis.prior_free, broad);
  const Index count = std::ssize(reported.names);
  found.values.conservativeResize(count);
  found.values.tail(2) = broad.mean.cwiseMax(0);
  analysis.shrinkage.conservativeResizeLike(Eigen::VectorXd::Zero(count));
  // No real spectrum obeys the model exactly, which matters to the best-measured signals. The weak ones follow a prior
  // that is wider than any one population. docs/mrs-accuracy.md says how the two figures were set.
  constexpr double model_error = 0.025, reach = 1.75;
  found.distribution.covariance.diagonal() += (model_error * found.distribution.mean).cwiseAbs2();
  Quantification result =
      detail::conclude(analysis, found, reach * Eigen::RowVector4d(-1, 1, -1, 1).replicate(count, 1), mm_per_unit);
  result.curves = analysis.curves(found.values);
  return result;
}

}  // namespace mcdrop::mrs
