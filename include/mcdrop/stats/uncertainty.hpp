#pragma once

// The two parts of a heteroscedastic network's predictive variance (Kendall and Gal 2017), from its passes.
// A matrix of passes has a row per output and a column per pass.

#include <Eigen/Core>

#include "mcdrop/stats/regression.hpp"

namespace mcdrop {

/// What the data leaves open: the mean of the variances that the passes predict.
inline Eigen::VectorXd aleatoric_variance(const Eigen::MatrixXd& log_variances) {
  if (log_variances.cols() < 1) fail<ArgumentError>("aleatoric variance: expected at least 1 pass, got none");
  return log_variances.array().exp().rowwise().mean();
}

/// What the network is unsure of: the variance of the passes' means, with their number as the divisor.
inline Eigen::VectorXd epistemic_variance(const Eigen::MatrixXd& means) {
  if (means.cols() < 2) fail<ArgumentError>("epistemic variance: expected at least 2 passes, got ", means.cols());
  const Eigen::VectorXd centre = means.rowwise().mean();
  return (means.colwise() - centre).rowwise().squaredNorm() / static_cast<double>(means.cols());
}

/// Lee and Kim's uncertainty of each coefficient on `basis`: two SDs of the signal, regressed on the basis's absolute
/// value. `variance` is aleatoric plus epistemic, with a column per signal. It is a score, not an interval.
inline Eigen::MatrixXd two_sd_coefficients(const Eigen::MatrixXd& basis, const Eigen::MatrixXd& variance) {
  return regress(basis.cwiseAbs(), 2 * variance.cwiseSqrt());
}

/// Their %uncertainty: `two_sd_coefficients` in percent of the coefficients. Like LCModel's %SD, it stops at 999.
inline Eigen::MatrixXd percent_uncertainty(const Eigen::MatrixXd& two_sd, const Eigen::MatrixXd& coefficients) {
  if (two_sd.rows() != coefficients.rows() || two_sd.cols() != coefficients.cols()) {
    fail<ShapeError>("percent uncertainty: expected ", coefficients.rows(), " x ", coefficients.cols(), " values, got ",
                     two_sd.rows(), " x ", two_sd.cols());
  }
  const Eigen::ArrayXXd percent = 100 * (two_sd.array() / coefficients.array()).abs();
  return (percent < 999).select(percent, 999);
}

}  // namespace mcdrop
