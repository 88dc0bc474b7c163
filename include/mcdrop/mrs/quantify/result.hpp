#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"

namespace mcdrop::mrs {

/// Whose estimates a result gives: the fit's, or those of Lee and Kim's network. The intervals are always the fit's.
enum class Estimator { refined, published };

inline constexpr std::array<std::string_view, 2> estimator_names{"refined", "published"};
constexpr std::string_view name_of(Estimator estimator) { return estimator_names[static_cast<int>(estimator)]; }

enum class Flag {
  none,
  prior,   ///< The spectrum says little about this metabolite.
  misfit,  ///< The model does not explain the spectrum.
  water,   ///< The water scan gives mM that no brain has. The ratios still hold.
};

constexpr std::string_view name_of(Flag flag) {
  return std::array<std::string_view, 4>{"", "prior", "misfit", "water"}[static_cast<int>(flag)];
}

/// One metabolite; one of the sums tNAA, tCr, tCho, Glx and, if edited, GABA+; or the macromolecules (MM) or lipids
/// (Lip), counted as protons.
struct Estimate {
  std::string name;
  double concentration = 0;  ///< In mM with a water reference; otherwise a ratio to `Quantification::reference`.
  double ratio_tcr = 0;      ///< This and all other ratios to tCr are NaN if `Quantification::reference` is not tCr.
  /// The network's answer in the unit of `concentration`, and Lee and Kim's figure, which is not a confidence interval.
  /// Both are NaN where no network covers the protocol or knows the compound.
  double network = NAN, uncertainty_percent = NAN;
  double low95 = 0, high95 = 0;  ///< The 95 % interval of `concentration`.
  double ratio_low95 = 0, ratio_high95 = 0;
  /// The fit with no prior on concentrations, and its Cramér-Rao bound, in the unit of `concentration`. It is noisier,
  /// and may be negative, but does not shrink differences: compare groups by it.
  double prior_free = 0, crlb = 0;
  double prior_free_ratio_tcr = 0, ratio_crlb = 0;
  double shrinkage = 0;  ///< The share of a true change that the prior hides: 0 to 1.
  Flag flag = Flag::none;
  double attenuation = 1;  ///< The share of the signal that relaxation was taken to leave, and was corrected for.
};

struct Quantification {
  std::vector<Estimate> estimates;  ///< The metabolites, then the sums, then MM and Lip.
  bool millimolar = false;          ///< Whether `concentration` is in mM, or a ratio.
  Quality quality{};
  Curves curves{};
  std::string model{};               ///< The hash of the model whose network ran, if one did.
  std::vector<std::string> notes{};  ///< Sentences for the user: what was assumed, corrected or is in doubt.
  /// Why the model does not explain the spectrum. If it is not empty, the estimates are no result.
  std::string misfit{};
  Estimator estimator = Estimator::refined;
  std::string reference =
      "tCr";            ///< What ratios are taken to: tCho or tNAA if creatine does not stand out from the noise.
  std::string basis{};  ///< Which basis the fit used: "simulated", the user's "own", or that of a "model".

  Acquisition acquisition{};  ///< The spectrum's.
  WaterScaling scaling{};
  std::optional<double> visible_water_mm{}, water_linewidth_hz{};
  bool eddy_correction = false;     ///< Whether the water scan was used to correct eddy currents.
  std::vector<StrayPeak> strays{};  ///< In the unit of the concentrations, and not corrected for relaxation.

  const Estimate& at(std::string_view name) const {
    const auto found = std::ranges::find(estimates, name, &Estimate::name);
    if (found == estimates.end()) fail<ArgumentError>("the result has no ", name);
    return *found;
  }
};

}  // namespace mcdrop::mrs
