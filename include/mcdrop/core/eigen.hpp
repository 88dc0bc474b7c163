#pragma once

// Tensors as Eigen matrices with a row for each example, and back.

#include <Eigen/Core>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

template <class T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The tensor's own elements, not a copy.
template <class T>
Eigen::Map<RowMatrix<T>> as_matrix(Tensor<T>& tensor) {
  return {tensor.data(), tensor.shape().batch(), tensor.shape().example_size()};
}

template <class T>
Eigen::Map<const RowMatrix<T>> as_matrix(const Tensor<T>& tensor) {
  return {tensor.data(), tensor.shape().batch(), tensor.shape().example_size()};
}

template <class T>
void as_matrix(Tensor<T>&&) = delete;  // The map would outlive its elements.

/// A copy, row by row, of any matrix, map or expression with as many elements as `shape`.
template <class Derived>
Tensor<typename Derived::Scalar> to_tensor(const Eigen::DenseBase<Derived>& matrix, const Shape& shape) {
  if (matrix.size() != shape.size()) {
    fail<ShapeError>("tensor: shape ", shape, " expects ", shape.size(), " values, got ", matrix.rows(), " x ",
                     matrix.cols());
  }
  Tensor<typename Derived::Scalar> tensor(shape);
  Eigen::Map<RowMatrix<typename Derived::Scalar>>(tensor.data(), matrix.rows(), matrix.cols()) = matrix;
  return tensor;
}

template <class Derived>
Tensor<typename Derived::Scalar> to_tensor(const Eigen::DenseBase<Derived>& matrix) {
  return to_tensor(matrix, {matrix.rows(), matrix.cols()});
}

}  // namespace mcdrop
