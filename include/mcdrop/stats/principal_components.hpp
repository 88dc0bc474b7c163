#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

/// The mean of x xᵀ over the columns x of `draws`: their covariance, if they are centred.
inline Eigen::MatrixXd second_moment(const Eigen::MatrixXd& draws) {
  return product(draws, draws.transpose()) / draws.cols();
}

struct PrincipalComponents {
  Eigen::MatrixXd directions;  ///< Orthonormal columns.
  Eigen::VectorXd variances;   ///< In rising order.
};

/// The `rank` directions in which the columns of `draws` are largest. They are not centred first.
PrincipalComponents principal_components(const Eigen::MatrixXd& draws, Index rank);

/// A fast approximation of `principal_components`, for variances that fall steeply. It uses subspace iteration from
/// evenly spaced draws.
PrincipalComponents leading_components(const Eigen::MatrixXd& draws, Index rank);

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/stats/principal_components_impl.hpp"
#endif
