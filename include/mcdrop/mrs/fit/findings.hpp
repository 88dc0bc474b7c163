#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/stats/gaussian.hpp"

namespace mcdrop::mrs {

struct Quality {
  double snr = 0;           ///< The tallest metabolite peak over the SD of the real spectrum's noise.
  double linewidth_hz = 0;  ///< The FWHM of a singlet.
  double residual = 0;      ///< The residual's RMS over the noise's SD: near 1 where the fit explains the spectrum.
  double shift_ppm = 0;     ///< How far above their true shifts the lines lay.
  double phase_degrees = 0;
};

/// Real spectra on one axis and one scale.
struct Curves {
  Eigen::VectorXd ppm;          ///< In falling order.
  Eigen::VectorXd spectrum;     ///< The measurement after preprocessing.
  Eigen::VectorXd predicted{};  ///< The network's metabolite-only spectrum. It has the same narrow lines for any shim.
  Eigen::VectorXd aleatoric_sd{};  ///< The SD of `predicted` that the data leaves open.
  Eigen::VectorXd epistemic_sd{};  ///< The SD of `predicted` over the passes.
  Eigen::VectorXd fit;             ///< The sum of `shares` and `background`.
  Eigen::VectorXd background{};    ///< Macromolecules, lipids, baseline and what is not reported.
  Eigen::VectorXd residual;        ///< `spectrum` − `fit`.
  Eigen::MatrixXd shares;          ///< Column k is `estimates[k]` in the measured lineshape. The sums have no column.

  /// The curves above are those of OFF in an edited scan, and these are ON − OFF. Otherwise they are empty.
  struct Difference {
    Eigen::VectorXd spectrum{}, fit{}, background{}, gaba_plus{};
  } difference{};
};

/// A singlet that the basis lacks.
struct StrayPeak {
  double ppm = 0;
  double protons = 0;           ///< Its amplitude, in mM of protons.
  std::string_view compound{};  ///< What is known to have a singlet there, if anything.
};

/// What the fit finds in one spectrum. Amplitudes are in mM of a usual brain, with a row per reported quantity.
struct Analysis {
  Reported reported;
  Eigen::VectorXd typical;  ///< The metabolites' amplitudes in a usual brain.
  double unit = 1;          ///< Turns amplitudes into the input's units.
  Gaussian posterior, prior_free;
  Eigen::VectorXd shrinkage;  ///< The share of a true change that the posterior's mean would miss, from 0 to 1.
  Quality quality;
  Gaussian macromolecules, lipids;  ///< In mM of protons.
  double water = 0;                 ///< The amplitude of the residual water.
  double brain_z = 0;               ///< By how many SDs the signal of a usual brain stands out in it.
  std::string misfit{};             ///< Why the model does not explain the spectrum, if it does not.
  std::vector<StrayPeak> strays{};
  /// Lays these amplitudes of the metabolites over the measurement.
  std::function<Curves(const Eigen::VectorXd&)> curves{};

  /// False where the fit has broken down.
  bool settled() const { return posterior.mean.allFinite() && posterior.sd().allFinite(); }
};

/// By how many of its Cramér-Rao bounds a quantity's prior-free amplitude exceeds zero.
inline double significance(const Analysis& analysis, std::string_view name) {
  const auto k = index_of(analysis.reported.names, name);
  return k ? analysis.prior_free.mean[*k] / std::sqrt(analysis.prior_free.covariance(*k, *k)) : 0;
}

/// What ratios can be taken to: total creatine, or in a tumour without it another singlet. It is empty if none stands
/// out from the noise.
inline std::string_view reference_of(const Analysis& analysis) {
  const bool clear = significance(analysis, "tCr") > 2.5;
  const auto amount = [&](std::string_view name) {
    return analysis.posterior.mean[*index_of(analysis.reported.names, name)];
  };
  // Even a significant creatine is mostly macromolecules once its line is under a tenth of the tallest.
  for (const auto& [name, most_creatine] : {std::pair{"tCho", 1.0}, {"tNAA", 0.2}}) {
    if (significance(analysis, name) > 4 && amount("tCr") < (clear ? 0.25 : 1) * most_creatine * amount(name))
      return name;
  }
  return clear || analysis.brain_z > 5 ? "tCr" : "";
}

inline constexpr const char* nothing_recognised =
    "No metabolite is recognised in it. It may be noise alone, be swamped by fat or an artefact, or lie over 0.3 ppm "
    "off frequency: check its frequency and bandwidth, and that water lies at 4.65 ppm.";

}  // namespace mcdrop::mrs
