#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::mrs {

/// One metabolite, or one of the sums tNAA, tCr, tCho and Glx.
struct Estimate {
  std::string name;
  double concentration = 0;  ///< In mM with a water reference; otherwise equal to `ratio_tcr`.
  double ratio_tcr = 0;
  double uncertainty_percent = 0;  ///< Lee and Kim's figure. It is not a confidence interval.
};

struct Quality {
  double snr = 0;           ///< The tallest metabolite peak over the SD of the real spectrum's noise.
  double linewidth_hz = 0;  ///< The FWHM of a singlet.
  double residual = 0;      ///< The residual's RMS over the noise's SD: near 1 where the fit explains the spectrum.
  double shift_ppm = 0;     ///< How far above their true shifts the lines lay.
  double phase_degrees = 0;
};

/// Real spectra on one axis and one scale.
struct Curves {
  Eigen::VectorXd ppm;           ///< Falling.
  Eigen::VectorXd spectrum;      ///< The measurement after preprocessing.
  Eigen::VectorXd predicted;     ///< The network's metabolite-only spectrum. It has the same narrow lines for any shim.
  Eigen::VectorXd aleatoric_sd;  ///< Of `predicted`.
  Eigen::VectorXd epistemic_sd;  ///< Of `predicted`.
  Eigen::VectorXd fit;           ///< The sum of `shares` and `background`.
  Eigen::VectorXd background;    ///< Macromolecules, lipids, baseline and what is not reported.
  Eigen::VectorXd residual;      ///< `spectrum` − `fit`.
  Eigen::MatrixXd shares;        ///< Column k is `estimates[k]` in the measured lineshape. The sums have no column.
};

struct Quantification {
  std::vector<Estimate> estimates;  ///< The model's metabolites, then the sums.
  bool millimolar = false;          ///< Whether `concentration` is in mM, or a ratio to total creatine.
  Quality quality;
  Curves curves;
  std::string model;               ///< The model's hash.
  std::vector<std::string> notes;  ///< Sentences for the user: what was assumed, corrected or is in doubt.

  const Estimate& at(std::string_view name) const {
    const auto found = std::ranges::find(estimates, name, &Estimate::name);
    if (found == estimates.end()) fail<ArgumentError>("the result has no ", name);
    return *found;
  }
};

/// How well one metabolite, or one sum, is recovered from simulated spectra.
struct Score {
  std::string name;
  double mape = 0;                 ///< The mean absolute percent error.
  double mid_range_mape = 0;       ///< That of always answering the middle of the prior's range.
  double slope = 0;                ///< Of estimate on truth: near 0 where the network only repeats its prior.
  double uncertainty_percent = 0;  ///< The mean of Lee and Kim's figure.
  /// The least SNR from which the MAPE is at most 10 % in every step of 10 in SNR, if there is one.
  std::optional<double> snr_for_10_percent{};
};

struct Evaluation {
  std::vector<Score> scores;  ///< The model's metabolites, then the sums.
  double mean_mape = 0;       ///< Over the metabolites, without the sums.
  double mean_mid_range_mape = 0;
  /// A row per spectrum and a column per score. `truth` and `estimate` are in mM.
  Eigen::MatrixXd truth, estimate, uncertainty_percent;
  Eigen::VectorXd snr;
};

}  // namespace mcdrop::mrs
