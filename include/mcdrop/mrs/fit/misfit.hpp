#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>

#include "mcdrop/mrs/fit/echo_time.hpp"
#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/mrs/fit/fit.hpp"
#include "mcdrop/mrs/prepare/alignment.hpp"

namespace mcdrop::mrs {

namespace detail {

/// A window's magnitude after the filter that is matched to a line of this shape, in SDs of the filtered noise.
inline Eigen::ArrayXd matched(const Signal& window, const Signal& lineshape, double noise) {
  const Eigen::ArrayXd filter = Eigen::ArrayXd::NullaryExpr(
      window.size(), [&](Index n) { return std::min(std::abs(lineshape[n * lineshape.size() / window.size()]), 1.0); });
  return fft(inverse_fft(window).array() * filter).array().abs() / (noise * std::sqrt(filter.square().mean()));
}

}  // namespace detail

/// Why the model does not explain the spectrum, in sentences, or nothing if it does. No real spectrum is explained to
/// the last detail, so a residual must stand out from the noise and also matter beside the metabolites.
/// `conflict` is the χ² by which the spectrum objects to the nearest brain.
inline std::string misfit_of(const Fit& fit, const Analysis& analysis, double noise, double conflict) {
  const FitModel& model = fit.signal().model();
  const Quality& quality = analysis.quality;
  const auto rounded = [](double value, int digits) { return text(std::fixed, std::setprecision(digits), value); };
  const auto unknown_at_top_of = [&](const Eigen::ArrayXd& window) {
    Index bin = 0;
    window.maxCoeff(&bin);
    return text("It holds signal that the model does not know, most of all near ",
                rounded(model.bases.grid.window_ppm - bin * model.bases.grid.step_ppm(), 2),
                " ppm: a compound that the basis lacks, an artefact, or the mark of a wrong echo time.");
  };

  const auto amount = [&](std::string_view name) {
    const auto k = index_of(model.reported.names, name);
    return k ? analysis.posterior.mean[*k] : 0;
  };
  const double fat =
      analysis.lipids.mean[0] + fit.explained_by(Nuisance::scalp).cwiseAbs().sum() * model.bases.grid.step_ppm() / 2;
  // Strong fat never has quite the expected shape, so more is allowed beside it.
  const bool unfamiliar = fit.strength(Nuisance::unfamiliar) * unfamiliar_size(model.prior) > 4 + std::abs(fat) / 200;
  if (!analysis.settled() || std::abs(quality.shift_ppm) >= Aligner::reach_ppm ||
      (reference_of(analysis).empty() && !unfamiliar))
    return nothing_recognised;
  const double creatine = amount("tCr");
  if (fat > 12 * creatine && amount("tNAA") < 0.4 * creatine && amount("tCho") < 0.55 * creatine &&
      amount("mI") < 0.5 * creatine) {
    return "It has strong fat and creatine, and little of a brain's other metabolites: is it muscle?";
  }
  if (const BetterEcho rival = best_rival(fit); rival.gain > 20) {
    return text("An echo time near ", rival.te_ms, " ms explains it far better than the stated ", model.te_ms(),
                " ms: check the echo time.");
  }
  if (unfamiliar) return unknown_at_top_of(fit.explained_by(Nuisance::unfamiliar).array().abs());
  const Eigen::ArrayXd peaks = detail::matched(fit.residual(fit.state()), fit.state().lineshape, noise);
  if (peaks.maxCoeff() > std::max(4.2, quality.snr / 30)) return unknown_at_top_of(peaks);
  if (quality.residual > std::max(1.35, quality.snr / 100)) {
    return text("The residual is ", rounded(quality.residual, 1), " times the noise: look for an artefact, such as a ",
                "spurious echo.");
  }
  if (conflict > 60 && quality.snr < default_snr.high) {
    return "Its lines are in proportions that no mixture of the metabolites gives: check the echo time and sequence.";
  }
  return {};
}

}  // namespace mcdrop::mrs
