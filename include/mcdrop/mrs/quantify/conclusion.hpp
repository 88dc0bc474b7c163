#pragma once

// Turns an analysis into a result: estimates with their intervals and flags.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs {

/// Above this shrinkage, the posterior's SD is over four fifths of the prior's.
inline constexpr double shrinkage_of_prior_flag = 0.64;

namespace detail {

/// The least relative error lies below the mean, by about variance / mean. The step is kept small beside the `usual`
/// amplitudes, so that it never hides a raised one, and the members of a sum then share that sum's estimate.
inline Eigen::VectorXd likeliest(const Gaussian& posterior, const Reported& reported, const Eigen::VectorXd& usual) {
  const Eigen::ArrayXd typical = product(reported.weights, usual), variance = posterior.covariance.diagonal();
  const Eigen::ArrayXd positive = posterior.mean.array().max(1e-3 * typical);
  Eigen::VectorXd result = positive - (positive * variance / (positive.square() + variance)).min(typical / 4);
  for (Index sum = usual.size(); sum < result.size(); ++sum) {
    const Eigen::VectorXd members = reported.weights.row(sum).transpose().cwiseProduct(result.head(usual.size()));
    result.head(usual.size()) += (result[sum] / members.sum() - 1) * members;
  }
  return result;
}

}  // namespace detail

/// Macromolecules and lipids follow the sums. With no `mm_per_unit`, the concentrations are ratios.
inline Quantification conclude(const Analysis& analysis, std::optional<double> mm_per_unit) {
  // `model_error` is a relative SD that allows for real spectra not obeying the model exactly. An interval reaches
  // fewer than 1.96 SDs, since the prior is wider than any one population. Both were set on the sets of
  // docs/mrs/accuracy.md.
  constexpr double model_error = 0.025, reach = 1.75;
  std::vector<std::string> names = analysis.reported.names;
  names.insert(names.end(), {"MM", "Lip"});
  const Gaussian broad = joined(analysis.macromolecules, analysis.lipids);
  const Gaussian prior_free = joined(analysis.prior_free, broad);
  Gaussian posterior = joined(analysis.posterior, broad);
  posterior.covariance.diagonal() += (model_error * posterior.mean).cwiseAbs2();
  Eigen::VectorXd values(names.size());
  values << detail::likeliest(analysis.posterior, analysis.reported, analysis.typical), broad.mean.cwiseMax(0);

  // The prior must yield to a spectrum that points away from it. On the side where the prior-free fit lies beyond the
  // usual amount, an interval therefore reaches to that fit's own 95 % limit. The share of the way that it goes falls
  // to 0 as the bound shrinks to a twelfth of the usual amount, where the prior has little say anyway, and as it grows
  // to the whole, where the spectrum rules out nothing. `yielding` is that share, and negative for the low side.
  const Eigen::ArrayXd usual = product(analysis.reported.weights, analysis.typical), bound = analysis.prior_free.sd();
  Eigen::ArrayXd yielding = Eigen::ArrayXd::Zero(values.size());
  yielding.head(usual.size()) = (12 * bound / usual - 1).min(2 - 2 * bound / usual).max(0).min(1) *
                                (6 * (analysis.prior_free.mean.array() - usual) / bound).max(-1).min(1);
  // An optional compound's upper limit is never below the spectrum's own.
  for (Index k = 0; k < usual.size(); ++k) yielding[k] = find_optional(names[k]) != nullptr ? 1 : yielding[k];

  struct Column {
    Eigen::ArrayXd value, low, high, free, bound;
  };
  const auto column = [&](std::optional<Index> over, double factor) {
    const Eigen::ArrayXd value = values / (over ? values[*over] : 1);
    const Gaussian belief = over ? posterior.over(*over) : posterior, free = over ? prior_free.over(*over) : prior_free;
    const Eigen::ArrayXd low = gamma_quantiles(belief, -reach).min(value),
                         high = gamma_quantiles(belief, reach).max(value);
    const Eigen::ArrayXd margin = 2 * free.sd().array() + model_error * value;
    const Eigen::ArrayXd own_low = free.mean.array() - margin, own_high = free.mean.array() + margin;
    return Column{factor * value, factor * (low - yielding.min(0) * (own_low - low).min(0)).max(0),
                  factor * (high + yielding.max(0) * (own_high - high).max(0)), factor * free.mean, factor * free.sd()};
  };
  Quantification result{.estimates = {},
                        .millimolar = mm_per_unit.has_value(),
                        .quality = analysis.quality,
                        .curves = analysis.curves(values),
                        .misfit = analysis.misfit};
  if (result.misfit.empty()) result.reference = reference_of(analysis);
  const Column ratio = column(analysis.reported.creatine, result.reference == "tCr" ? 1 : NAN);
  const Column own =
      mm_per_unit ? column({}, *mm_per_unit * analysis.unit) : column(index_of(names, result.reference), 1);
  for (Index k = 0; k < values.size(); ++k) {
    const double shrinkage = k < analysis.shrinkage.size() ? analysis.shrinkage[k] : 0;
    // An absent optional compound always has a high shrinkage, so it is flagged only if a few mM cannot be ruled out.
    const bool by_prior = shrinkage > shrinkage_of_prior_flag && (find_optional(names[k]) == nullptr || bound[k] > 2.5);
    result.estimates.push_back({.name = names[k],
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
                                .flag = !result.misfit.empty() ? Flag::misfit
                                        : by_prior             ? Flag::prior
                                                               : Flag::none});
  }
  result.strays = analysis.strays;
  for (StrayPeak& stray : result.strays)
    stray.protons *= mm_per_unit ? *mm_per_unit * analysis.unit : 1 / values[*index_of(names, result.reference)];
  return result;
}

}  // namespace mcdrop::mrs
