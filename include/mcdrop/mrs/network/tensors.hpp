#pragma once

#include <Eigen/Core>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop::mrs {

/// A matrix as a tensor of shape (columns, rows), which has the same order in memory.
inline Tensor<float> columns_to_tensor(const Eigen::MatrixXd& matrix) {
  Tensor<float> tensor({matrix.cols(), matrix.rows()});
  Eigen::MatrixXf::Map(tensor.data(), matrix.rows(), matrix.cols()) = matrix.cast<float>();
  return tensor;
}

/// A column for each index of the tensor's first axis.
inline Eigen::MatrixXd tensor_to_columns(const Tensor<float>& tensor) {
  return Eigen::MatrixXf::Map(tensor.data(), tensor.shape().example_size(), tensor.shape().batch()).cast<double>();
}

}  // namespace mcdrop::mrs
