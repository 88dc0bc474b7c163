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

inline std::vector<Estimate> estimates_of(const JointAnalysis& analysis, Estimator estimator,
                                          std::optional<double> mm_per_unit) {
  const Reported& reported = analysis.model.reported;
  struct Column {
    Eigen::ArrayXd value, low, high, free, bound;
  };
  const PointEstimates found = analysis.estimates(estimator);
  const Gaussian& free = analysis.prior_free;
  const auto column = [&](bool ratios) {
    const Index k = reported.creatine;
    const double factor = ratios ? 1 : *mm_per_unit * analysis.unit;
    const Eigen::ArrayXd value = found.values / (ratios ? found.values[k] : 1);
    const Skewed belief(ratios ? found.distribution.over(k) : found.distribution);
    const auto limits = analysis.model.intervals.scores.middleCols(IntervalLimits::column(estimator, ratios), 2);
    const Gaussian fitted = ratios ? free.over(k) : free;
    return Column{factor * value, factor * belief.value(limits.col(0)).min(value),
                  factor * belief.value(limits.col(1)).max(value), factor * fitted.mean, factor * fitted.sd()};
  };
  const Column ratio = column(true), own = mm_per_unit ? column(false) : ratio;
  const Eigen::VectorXd& shrinkage = analysis.shrinkage;

  std::vector<Estimate> estimates;
  estimates.reserve(reported.names.size());
  for (Index k = 0; k < shrinkage.size(); ++k) {
    estimates.push_back({.name = reported.names[k],
                         .concentration = own.value[k],
                         .ratio_tcr = ratio.value[k],
                         .uncertainty_percent = analysis.uncertainty_percent[k],
                         .low95 = own.low[k],
                         .high95 = own.high[k],
                         .ratio_low95 = ratio.low[k],
                         .ratio_high95 = ratio.high[k],
                         .prior_free = own.free[k],
                         .crlb = own.bound[k],
                         .prior_free_ratio_tcr = ratio.free[k],
                         .shrinkage = shrinkage[k],
                         .flag = shrinkage[k] > shrinkage_of_prior_flag ? Flag::prior : Flag::none});
  }
  return estimates;
}

}  // namespace detail

/// The estimates, their flags and the quality. With no `mm_per_unit`, the concentrations are ratios.
inline Quantification conclude(const JointAnalysis& analysis, Estimator estimator, std::optional<double> mm_per_unit) {
  Quantification result{.estimates = detail::estimates_of(analysis, estimator, mm_per_unit),
                        .millimolar = mm_per_unit.has_value(),
                        .quality = analysis.quality,
                        .model = analysis.model.hash,
                        .misfit = analysis.misfit,
                        .estimator = estimator};
  for (Estimate& estimate : result.estimates) estimate.flag = result.misfit.empty() ? estimate.flag : Flag::misfit;
  return result;
}

}  // namespace mcdrop::mrs
