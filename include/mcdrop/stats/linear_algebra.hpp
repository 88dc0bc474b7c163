#pragma once

// Eigen's matrix products and decompositions take seconds to compile, so the library calls them through these.

#include <Eigen/Core>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

Eigen::MatrixXd product(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b);

/// aᵀ b
Eigen::MatrixXd inner_products(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b);

/// xᵀ x
inline Eigen::MatrixXd gram(const Eigen::MatrixXd& x) { return inner_products(x, x); }

/// The lower triangular L with L Lᵀ = `matrix`. It is all NaN if the matrix is not positive definite.
Eigen::MatrixXd cholesky_factor(const Eigen::MatrixXd& matrix);

/// The inverse of a positive definite matrix.
Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& matrix);

/// The eigenvectors of a symmetric matrix, and its eigenvalues in rising order.
struct Eigensystem {
  Eigen::MatrixXd vectors;
  Eigen::VectorXd values;
};

Eigensystem eigensystem(const Eigen::MatrixXd& symmetric);

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/stats/linear_algebra_impl.hpp"
#endif
