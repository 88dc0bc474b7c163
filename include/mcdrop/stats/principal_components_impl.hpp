#pragma once

#include "mcdrop/stats/principal_components.hpp"

namespace mcdrop {

MCDROP_DEFINITION PrincipalComponents principal_components(const Eigen::MatrixXd& draws, Index rank) {
  if (rank < 1 || rank > draws.rows()) {
    fail<ArgumentError>("principal components: expected a rank of 1 to ", draws.rows(), ", got ", rank);
  }
  const auto [vectors, values] = eigensystem(second_moment(draws));
  return {vectors.rightCols(rank), values.tail(rank).cwiseMax(0)};
}

MCDROP_DEFINITION PrincipalComponents leading_components(const Eigen::MatrixXd& draws, Index rank) {
  const Eigen::MatrixXd moment = second_moment(draws);
  const Index size = rank + 8;
  Eigen::MatrixXd span = draws(Eigen::indexing::all, Eigen::seqN(0, size, draws.cols() / size));
  for (int iteration = 0; iteration < 2; ++iteration) {
    span = product(moment, span) + 1e-12 * moment.trace() * span;
    for (Index j = 0; j < size; ++j) {
      const auto remove_earlier = [&] {
        span.col(j) -= span.leftCols(j) * (span.leftCols(j).transpose() * span.col(j));
        return span.col(j).norm();
      };
      // Gram-Schmidt is exact to rounding when done twice, unless the column depends on the earlier ones. The second
      // time then shrinks it too, and it is replaced by a coordinate axis.
      for (Index axis = 0; axis < span.rows(); ++axis) {
        if (const double once = remove_earlier(); remove_earlier() > 1e-4 * once) break;
        span.col(j) = Eigen::VectorXd::Unit(span.rows(), (j + axis) % span.rows());
      }
      span.col(j).normalize();
    }
  }
  const auto [vectors, values] = eigensystem(product(span.transpose(), product(moment, span)));
  return {product(span, vectors.rightCols(rank)), values.tail(rank).cwiseMax(0)};
}

}  // namespace mcdrop
