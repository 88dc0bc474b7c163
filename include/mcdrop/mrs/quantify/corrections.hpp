#pragma once

// The last step of `quantify`: each metabolite's relaxation, and the check that the water scan gives a brain's mM.

#include <array>
#include <cmath>
#include <iomanip>
#include <optional>
#include <string_view>

#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The share of each estimate's signal that relaxation leaves, where `of_metabolite` gives that of one metabolite. A
/// sum has its members' in proportion to their amounts. Macromolecules and lipids, which follow the sums, get 1.
Eigen::ArrayXd attenuations(const Quantification& result, const Reported& reported, const auto& of_metabolite) {
  Eigen::ArrayXd seen(reported.weights.cols()), whole(seen.size());
  for (Index k = 0; k < seen.size(); ++k) {
    seen[k] = std::max(result.estimates[k].concentration, 1e-9);
    whole[k] = seen[k] / of_metabolite(result.estimates[k].name);
  }
  Eigen::ArrayXd shares = Eigen::ArrayXd::Ones(std::ssize(result.estimates));
  for (Index k = 0; k < reported.weights.rows(); ++k) {
    shares[k] = reported.weights.row(k).dot(seen.matrix()) / reported.weights.row(k).dot(whole.matrix());
  }
  return shares;
}

inline void correct_relaxation(Quantification& result, const Reported& reported) {
  const Acquisition& scan = result.acquisition;
  const Eigen::ArrayXd left = attenuations(result, reported, [&](std::string_view name) {
    return metabolite_relaxation(name, required(scan, &Acquisition::mhz))
        .attenuation(required(scan, &Acquisition::te_ms),
                     result.scaling.relaxation == Relaxation::t2 ? HUGE_VAL : required(scan, &Acquisition::tr_ms));
  });
  for (Index k = 0; k < left.size(); ++k) {
    Estimate& e = result.estimates[k];
    const double ratio = left[reported.creatine] / left[k],
                 own = (result.millimolar ? 1 : left[*index_of(reported.names, result.reference)]) / left[k];
    for (double* value : {&e.concentration, &e.low95, &e.high95, &e.prior_free, &e.crlb, &e.network}) *value *= own;
    for (double* value : {&e.ratio_tcr, &e.ratio_low95, &e.ratio_high95, &e.prior_free_ratio_tcr, &e.ratio_crlb})
      *value *= ratio;
    e.attenuation = left[k];
  }
}

/// Only the water scan sets the scale, so a wrong gain leaves the fit and the intervals looking sound. The five main
/// signals come to about 40 mM in an adult, 20 in a newborn and less in a tumour (Gudmundson et al. 2023). Ratios do
/// not depend on the water, so they tell whether a low total can be true: both of those have much choline.
inline void flag_implausible_water(Quantification& result, const Reported& reported, const Fid& water,
                                   double given_attenuation) {
  const Acquisition& scan = result.acquisition;
  const Eigen::ArrayXd left = attenuations(result, reported, [&](std::string_view name) {
    return metabolite_relaxation(name, required(scan, &Acquisition::mhz)).attenuation(scan.te_ms.value_or(0));
  });
  const auto mm = [&](std::string_view name) {
    const auto k = index_of(reported.names, name);
    return k ? result.estimates[*k].concentration * given_attenuation / left[*k] : 0;
  };
  const double total = mm("tNAA") + mm("tCr") + mm("tCho") + mm("mI") + mm("Glx");
  const bool raised_choline = mm("tCho") > 0.45 * mm("tCr"), complete = mm("mI") > 0 && mm("Glx") > 0;
  const double least = complete && !raised_choline ? 15 : 6, most = 90;
  if (is_within(total, least, most)) return;
  // The water of a suppressed scan has a distorted phase, so the ratios would not hold either.
  if (total > most && water_dominance(water) < least_water_dominance) {
    fail<ArgumentError>("the water scan holds little more water than a spectrum does: is its water suppressed?");
  }
  for (Estimate& estimate : result.estimates) estimate.flag = Flag::water;
  result.notes.push_back(text("Water: tNAA, tCr, tCho, mI and Glx come to ", std::setprecision(3), total,
                              " mM, where a brain with these ratios has ", least, " to ", most,
                              ". The water scan may have another gain or be partly suppressed, or the voxel may not be "
                              "brain tissue. Use the ratios, and not the mM."));
}

}  // namespace detail

/// Finishes a result whose amplitudes `millimolar_per_unit` has scaled, and records in it what was assumed.
/// `scaling` must have its relaxation set.
inline void apply_corrections(Quantification& result, const Reported& reported, const Acquisition& spectrum,
                              const std::optional<Fid>& water, const WaterScaling& scaling) {
  result.acquisition = spectrum;
  result.scaling = scaling;
  if (water) {
    const Fid reference{water->samples, water->acquisition.completed_by(spectrum)};
    result.visible_water_mm = visible_water_mm(reference.acquisition, scaling);
    result.water_linewidth_hz = water_linewidth_hz(reference);
    const double given = scaling.metabolite_attenuation.value_or(1);
    for (Estimate& estimate : result.estimates) estimate.attenuation = given;
    if (result.misfit.empty()) detail::flag_implausible_water(result, reported, reference, given);
  }
  if (scaling.relaxation != Relaxation::none && !scaling.metabolite_attenuation)
    detail::correct_relaxation(result, reported);
  if (water && scaling.relaxation == Relaxation::t2 && !spectrum.tr_ms) {
    result.notes.emplace_back(
        "No repetition time (TR) is stated, so the mM are corrected for T2 but not for T1. At a TR of 2 s they are "
        "about 15 % low.");
  }
}

}  // namespace mcdrop::mrs
