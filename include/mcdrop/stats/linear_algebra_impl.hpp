#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "mcdrop/backend/cpu/dispatch.hpp"
#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

namespace detail {

/// Eigen's own product is compiled for the baseline instruction set. This one uses the processor's widest vectors.
inline Eigen::MatrixXd tiled_product(const Eigen::MatrixXd& a, bool transposed, const Eigen::MatrixXd& b) {
  const Index height = transposed ? a.cols() : a.rows(), depth = transposed ? a.rows() : a.cols(), columns = b.cols();
  if (depth != b.rows()) fail<ShapeError>("product: expected ", depth, " rows, got ", b.rows());
  constexpr Index tile_columns = 6;
  Eigen::MatrixXd result(height, columns);
  if (columns < 3) {
    for (Index j = 0; j < columns; ++j)
      result.col(j) = transposed ? (a.transpose() * b.col(j)).eval() : (a * b.col(j)).eval();
    return result;
  }
  const Index tile_rows = cpu::vector_width();  // Two vectors of doubles.
  Eigen::MatrixXd panel = Eigen::MatrixXd::Zero(tile_rows, depth), strip(tile_rows, columns);
  for (Index first = 0; first < height; first += tile_rows) {
    const Index rows = std::min(tile_rows, height - first);
    if (transposed) {
      panel.topRows(rows) = a.middleCols(first, rows).transpose();
    } else {
      panel.topRows(rows) = a.middleRows(first, rows);
    }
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

}  // namespace detail

MCDROP_DEFINITION Eigen::MatrixXd product(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  return detail::tiled_product(a, false, b);
}

MCDROP_DEFINITION Eigen::MatrixXd inner_products(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  return detail::tiled_product(a, true, b);
}

MCDROP_DEFINITION Eigen::MatrixXd cholesky_factor(const Eigen::MatrixXd& matrix) {
  const Eigen::LLT<Eigen::MatrixXd> cholesky(matrix);
  if (cholesky.info() != Eigen::Success) return matrix * NAN;
  return cholesky.matrixL();
}

// By the sweep operator (Goodnight 1979), each step of which is one update of rank one, in the widest vectors.
MCDROP_DEFINITION Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& matrix) {
  const Index size = matrix.rows(), lanes = cpu::max_width / 2, rows = divide_up(size, lanes) * lanes;
  Eigen::MatrixXd swept = Eigen::MatrixXd::Zero(rows, size);
  swept.topRows(size) = matrix;
  Eigen::VectorXd column = Eigen::VectorXd::Zero(rows);
  for (Index k = 0; k < size; ++k) {  // Only the lower triangle is kept up to date.
    column.head(k) = swept.row(k).head(k);
    column.tail(rows - k) = swept.col(k).tail(rows - k);
    const double reciprocal = 1 / column[k];
    cpu::vectorised([=, pivots = column.data(), all = swept.data()]<int W>() MCDROP_INLINE {
      typedef double Doubles __attribute__((vector_size(4 * W), aligned(8)));  // NOLINT(modernize-use-using)
      for (Index j = 0; j < size; ++j) {
        const double factor = pivots[j] * reciprocal;
        for (Index i = j / lanes * lanes; i < rows; i += W / 2)
          *reinterpret_cast<Doubles*>(all + j * rows + i) -= factor * *reinterpret_cast<const Doubles*>(pivots + i);
      }
    });
    swept.row(k).head(k) = reciprocal * column.head(k);
    swept.col(k).tail(rows - k) = reciprocal * column.tail(rows - k);
    swept(k, k) = -reciprocal;
  }
  return Eigen::MatrixXd::NullaryExpr(size, size,
                                      [&](Index i, Index j) { return -swept(std::max(i, j), std::min(i, j)); });
}

MCDROP_DEFINITION Eigensystem eigensystem(const Eigen::MatrixXd& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvectors(), solver.eigenvalues()};
}

}  // namespace mcdrop
