#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>

#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

MCDROP_DEFINITION Eigen::MatrixXd product(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) { return a * b; }

MCDROP_DEFINITION Eigen::MatrixXd gram(const Eigen::MatrixXd& x) {
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(x.cols(), x.cols());
  lower.selfadjointView<Eigen::Lower>().rankUpdate(x.transpose());
  return lower.selfadjointView<Eigen::Lower>();
}

MCDROP_DEFINITION Eigen::MatrixXd cholesky_factor(const Eigen::MatrixXd& matrix) {
  const Eigen::LLT<Eigen::MatrixXd> cholesky(matrix);
  if (cholesky.info() != Eigen::Success) return matrix * NAN;
  return cholesky.matrixL();
}

MCDROP_DEFINITION Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& matrix) {
  return matrix.llt().solve(Eigen::MatrixXd::Identity(matrix.rows(), matrix.cols()));
}

MCDROP_DEFINITION Eigensystem eigensystem(const Eigen::MatrixXd& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvectors(), solver.eigenvalues()};
}

}  // namespace mcdrop
