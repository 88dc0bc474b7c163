#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>

#include "mcdrop/mrs/fit/echo_time.hpp"
#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/mrs/fit/fit.hpp"
#include "mcdrop/mrs/fit/strays.hpp"
#include "mcdrop/mrs/prepare/alignment.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

/// Why the model does not explain the spectrum, in sentences, or nothing if it does. No real spectrum is explained to
/// the last detail, so a residual must stand out from the noise and also matter beside the metabolites.
/// `conflict` is the χ² by which the spectrum objects to the nearest brain.
inline std::string misfit_of(const Fit& fit, const Analysis& analysis, double conflict) {
  const FitModel& model = fit.signal().model();
  const Quality& quality = analysis.quality;
  const auto rounded = [](double value, int digits) { return text(std::fixed, std::setprecision(digits), value); };
  const auto unknown_at = [&](double ppm) {
    return text("It holds signal that the model does not know, most of all near ", rounded(ppm, 2),
                " ppm: a compound that the basis lacks, an artefact, or the mark of a wrong echo time.");
  };
  const auto unknown_at_top_of = [&](const Eigen::ArrayXd& window) {
    Index bin = 0;
    window.maxCoeff(&bin);
    return unknown_at(model.bases.grid.window_ppm - bin % model.bases.grid.window_points * model.bases.grid.step_ppm());
  };

  const auto amount = [&](std::string_view name) {
    const auto k = index_of(model.reported.names, name);
    return k ? analysis.posterior.mean[*k] : 0;
  };
  const double fat = analysis.lipids.mean[0] +
                     fit.explained_by(Nuisance::scalp).head(model.bases.grid.window_points).cwiseAbs().sum() *
                         model.bases.grid.step_ppm() / 2;
  // Strong fat never has quite the expected shape, so more is allowed beside it.
  const bool unfamiliar = fit.strength(Nuisance::unfamiliar) > 4 + std::abs(fat) / 200;
  if (!analysis.settled() || std::abs(quality.shift_ppm) >= Aligner::reach_ppm ||
      (reference_of(analysis).empty() && !unfamiliar))
    return nothing_recognised;
  const double creatine = amount("tCr");
  if (fat > 12 * creatine && amount("tNAA") < 0.4 * creatine && amount("tCho") < 0.55 * creatine &&
      amount("mI") < 0.5 * creatine) {
    return "It has strong fat and creatine, and little of a brain's other metabolites: is it muscle?";
  }
  if (model.averaged_editing.size() > 0) {
    // NAA's methyl line alone could be that of a diseased brain, so the multiplets decide.
    const auto [share, sd] = fit.as_further_terms(fit.windows(model.averaged_editing));
    if (share[0] > std::max(0.5, 2.5 * sd[0]) && is_within(amount("tNAA") / creatine, 0.45, 1.5))
      return "It looks like the mean of ON and OFF in MEGA-PRESS, which halves NAA: give the transients.";
  }
  // A stray peak is rare in itself, and may be a multiplet of another echo time.
  if (const BetterEcho rival = best_rival(fit); rival.gain > (analysis.strays.empty() ? 20 : 5)) {
    return text("An echo time near ", rival.te_ms, " ms explains it far better than the stated ", model.te_ms(),
                " ms: check the echo time.");
  }
  if (unfamiliar) return unknown_at_top_of(fit.explained_by(Nuisance::unfamiliar).array().abs());
  // A compound with so strong a line, half of a usual creatine's, may have others that hide under the metabolites.
  for (const StrayPeak& stray : analysis.strays) {
    if (stray.compound.empty() && stray.protons > 15) return unknown_at(stray.ppm);
  }
  const Eigen::ArrayXd peaks = matched(fit.residual(fit.state()), fit);
  const double tallest =
      matched(model.bases.grid.window(fit.signal().shares(fit.state()).rowwise().sum()), fit).maxCoeff();
  if (peaks.maxCoeff() > std::max(4.2, 0.06 * tallest)) return unknown_at_top_of(peaks);
  double residual = quality.residual;
  if (const Grid& grid = model.bases.grid; model.bases.signals() > 1) {
    // Edited scans often have spurious echoes between 3.6 and 4.2 ppm, far from GABA, so those do not count.
    const Eigen::MatrixXcd left = fit.residual(fit.state()).reshaped(grid.window_points, model.bases.signals());
    const Index rest = grid.window_points - (grid.bin(3.6) - grid.bin(grid.window_ppm));
    residual *= std::sqrt(left.bottomRows(rest).cwiseAbs2().mean() / left.cwiseAbs2().mean());
  }
  if (residual > std::max(1.35, quality.snr / 100)) {
    return text("The residual is ", rounded(residual, 1), " times the noise: look for an artefact, such as a ",
                "spurious echo.");
  }
  // Residual water that lies on a line can pass for it, if that line may differ enough from its molecule's others.
  if ((conflict > 60 && quality.snr < default_snr.high) || fit.strength(ParameterGroup::tissue) > 4.5) {
    return "Its lines are in proportions that no mixture of the metabolites gives: check the frequency, the echo time "
           "and the sequence.";
  }
  return {};
}

}  // namespace mcdrop::mrs
