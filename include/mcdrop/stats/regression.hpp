#pragma once

#include <Eigen/Cholesky>

#include "mcdrop/core/error.hpp"

namespace mcdrop {

/// Multiple regression without an intercept: for each column y of `observed`, the x that minimises
/// |y − basis x|² + ridge |x|². It solves the normal equations, so it suits condition numbers up to about 10⁶.
inline Eigen::MatrixXd regress(const Eigen::MatrixXd& basis, const Eigen::MatrixXd& observed, double ridge = 0) {
  if (observed.rows() != basis.rows()) {
    fail<ShapeError>("regression: expected ", basis.rows(), " points, as the basis has, got ", observed.rows());
  }
  if (!(ridge >= 0)) fail<ArgumentError>("regression: expected a ridge of at least 0, got ", ridge);
  const Eigen::MatrixXd transposed = basis.transpose();
  Eigen::MatrixXd normal = ridge * Eigen::MatrixXd::Identity(basis.cols(), basis.cols());
  normal.selfadjointView<Eigen::Lower>().rankUpdate(transposed);  // Cholesky reads only this half.
  const Eigen::LLT<Eigen::MatrixXd> cholesky(normal);
  // A pivot is what is left of a column's squared norm once the earlier columns are taken out.
  const Eigen::ArrayXd left = cholesky.matrixLLT().diagonal().array().square() / normal.diagonal().array();
  if (cholesky.info() != Eigen::Success || (ridge == 0 && !(left > 1e-13).all())) {
    fail<ArgumentError>("regression: the basis's ", basis.cols(), " columns are not linearly independent");
  }
  return cholesky.solve(transposed * observed);
}

/// The least-squares slope of y on x, with an intercept.
inline double regression_slope(const Eigen::VectorXd& x, const Eigen::VectorXd& y) {
  return regress((x.array() - x.mean()).matrix(), y)(0, 0);
}

}  // namespace mcdrop
