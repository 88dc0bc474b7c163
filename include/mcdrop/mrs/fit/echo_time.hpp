#pragma once

#include <algorithm>
#include <cmath>

#include "mcdrop/mrs/fit/fit.hpp"

namespace mcdrop::mrs {

struct BetterEcho {
  double te_ms = 0;
  double gain = -HUGE_VAL;  ///< Twice the logarithm of the Bayes factor in its favour.
};

/// The rival echo time that explains the spectrum best. Each echo time gets a linear fit in the fitted lineshape, as a
/// usual brain or as any mixture. The three tall singlets may change their shapes, so that the multiplets and the
/// macromolecules decide.
inline BetterEcho best_rival(const Fit& fit) {
  const FitModel& model = fit.signal().model();
  if (model.rivals.empty()) return {};
  const Grid& grid = model.bases.grid;
  const Eigen::ArrayXd seconds = grid.times() * hz_at_3t;
  Eigen::MatrixXcd shared(grid.points, 16);  // Each column but the last is one SD of a change.
  Index column = 0;
  for (const double ppm : {2.008, 3.028, 3.21}) {
    const Eigen::ArrayXcd line = grid.signal({ppm, 35});
    for (const Complex phase : {Complex(1), Complex(0, 1)}) {
      shared.col(column++) = 0.1 * phase * line;
      shared.col(column++) = 3.0 * phase * line * seconds;
    }
    shared.col(column++) = 15.0 * line * seconds.square();
  }
  shared.col(column) = model.background.macromolecules.col(0);
  // A stray peak may be a multiplet of the true echo time, so each echo time may keep it or drop it.
  const std::vector<Index>& strays = fit.signal().strays();
  Eigen::MatrixXd shared_windows(2 * grid.window_points, shared.cols() + std::ssize(strays));
  shared_windows.rightCols(shared.cols()) = fit.windows(shared);
  for (Index j = 0; j < std::ssize(strays); ++j) shared_windows.col(j) = fit.part_of(strays[j], 4);
  column += std::ssize(strays);

  const auto evidence = [&](const Eigen::MatrixXcd& metabolites, const Eigen::VectorXd& typical, double te_ms) {
    Eigen::MatrixXd windows(shared_windows.rows(), shared_windows.cols() + typical.size());
    windows << shared_windows, fit.windows(metabolites);
    const GaussianLikelihood likelihood = fit.likelihood_of(windows);
    Eigen::VectorXd mean(windows.cols());
    mean << Eigen::VectorXd::Zero(column), std::exp((model.te_ms() - te_ms) / 40), typical;
    const auto under = [&](double doubt_mm) {
      Eigen::VectorXd sd = 0.35 * mean.array() + 0.1 + doubt_mm;
      sd.head(column).setOnes();
      sd[column] = (doubt_mm > 0 ? 1 : 0.3) * mean[column];
      Eigen::MatrixXd covariance = 0.1 * product(mean, mean.transpose());  // They may rise and fall together.
      covariance.diagonal() += sd.cwiseAbs2();
      return likelihood.log_evidence({mean, covariance});
    };
    return std::max(under(0), under(2));
  };
  const double stated = evidence(fit.signal().blended_basis(fit.state()), model.amounts.typical(), model.te_ms());
  BetterEcho best;
  for (const auto& [basis, typical] : model.rivals) {
    const double gain = 2 * (evidence(basis.signals, typical, basis.te_ms) - stated);
    if (gain > best.gain) best = {basis.te_ms, gain};
  }
  return best;
}

}  // namespace mcdrop::mrs
