#pragma once

#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

/// The mean of x xᵀ over the columns x of `draws`: their covariance, if they are centred.
inline Eigen::MatrixXd second_moment(const Eigen::MatrixXd& draws) { return gram(draws.transpose()) / draws.cols(); }

struct PrincipalComponents {
  Eigen::MatrixXd directions;  ///< Orthonormal columns.
  Eigen::VectorXd variances;   ///< In rising order.
};

/// The `rank` directions in which the columns of `draws` are largest. They are not centred first.
inline PrincipalComponents principal_components(const Eigen::MatrixXd& draws, Index rank) {
  if (rank < 1 || rank > draws.rows()) {
    fail<ArgumentError>("principal components: expected a rank of 1 to ", draws.rows(), ", got ", rank);
  }
  const auto [vectors, values] = eigensystem(second_moment(draws));
  return {vectors.rightCols(rank), values.tail(rank).cwiseMax(0)};
}

}  // namespace mcdrop
