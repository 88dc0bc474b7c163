#pragma once

#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

/// Multiple regression without an intercept: for each column y of `observed`, the x that minimises
/// |y − basis x|² + ridge |x|². It solves the normal equations, so it suits condition numbers up to about 10⁶.
inline Eigen::MatrixXd regress(const Eigen::MatrixXd& basis, const Eigen::MatrixXd& observed, double ridge = 0) {
  if (observed.rows() != basis.rows()) {
    fail<ShapeError>("regression: expected ", basis.rows(), " points, as the basis has, got ", observed.rows());
  }
  if (!(ridge >= 0)) fail<ArgumentError>("regression: expected a ridge of at least 0, got ", ridge);
  Eigen::MatrixXd normal = gram(basis);
  normal.diagonal().array() += ridge;
  // A pivot is what is left of a column's squared norm once the earlier columns are taken out.
  const Eigen::ArrayXd left = cholesky_factor(normal).diagonal().array().square() / normal.diagonal().array();
  if (!(left > (ridge == 0 ? 1e-13 : 0)).all()) {
    fail<ArgumentError>("regression: the basis's ", basis.cols(), " columns are not linearly independent");
  }
  return product(inverse_of(normal), product(basis.transpose(), observed));
}

/// The least-squares slope of y on x, with an intercept.
inline double regression_slope(const Eigen::VectorXd& x, const Eigen::VectorXd& y) {
  return regress((x.array() - x.mean()).matrix(), y)(0, 0);
}

}  // namespace mcdrop
