#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "mcdrop/backend/cpu/dispatch.hpp"
#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

// Eigen's own product is compiled for the baseline instruction set. This one uses the processor's widest vectors.
MCDROP_DEFINITION Eigen::MatrixXd product(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  if (a.cols() != b.rows()) fail<ShapeError>("product: expected ", a.cols(), " rows, got ", b.rows());
  constexpr Index tile_columns = 6;
  if (b.cols() < 3) {
    Eigen::MatrixXd result(a.rows(), b.cols());
    for (Index j = 0; j < b.cols(); ++j) result.col(j).noalias() = a * b.col(j);
    return result;
  }
  const Index depth = a.cols(), columns = b.cols(), tile_rows = cpu::vector_width();  // Two vectors of doubles.
  Eigen::MatrixXd result(a.rows(), columns), panel = Eigen::MatrixXd::Zero(tile_rows, depth), strip(tile_rows, columns);
  for (Index first = 0; first < a.rows(); first += tile_rows) {
    const Index rows = std::min(tile_rows, a.rows() - first);
    panel.topRows(rows) = a.middleRows(first, rows);
    cpu::vectorised([=, left = panel.data(), right = b.data(), out = strip.data()]<int W>() MCDROP_INLINE {
      typedef double Doubles __attribute__((vector_size(4 * W), aligned(8)));  // NOLINT(modernize-use-using)
      for (Index column = 0; column < columns; column += tile_columns) {
        Doubles sums[tile_columns][2] = {};
        for (Index k = 0; k < depth; ++k) {
          const Doubles* pair = reinterpret_cast<const Doubles*>(left + k * W);
          MCDROP_UNROLL
          for (Index j = 0; j < tile_columns; ++j) {
            const double factor = right[std::min(column + j, columns - 1) * depth + k];
            sums[j][0] += factor * pair[0];
            sums[j][1] += factor * pair[1];
          }
        }
        MCDROP_UNROLL
        for (Index j = 0; j < tile_columns; ++j) {
          Doubles* pair = reinterpret_cast<Doubles*>(out + std::min(column + j, columns - 1) * W);
          pair[0] = sums[j][0];
          pair[1] = sums[j][1];
        }
      }
    });
    result.middleRows(first, rows) = strip.topRows(rows);
  }
  return result;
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
