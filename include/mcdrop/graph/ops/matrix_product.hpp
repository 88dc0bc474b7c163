#pragma once

#include <algorithm>

#include "mcdrop/graph/ops/arithmetic.hpp"

namespace mcdrop {
namespace ops {

/// (count, rows, inner) times (count, inner, columns), or times the transposes of (count, columns, inner).
struct MatrixProduct {
  static constexpr auto name = "matmul";
  bool transposed = false;

  static Traits traits() { return {.row_inputs = 2}; }

  Shape shape(const Shape& a, const Shape& b) const {
    if (a.rank() != 3 || b.rank() != 3 || a[0] != b[0] || a[2] != b[transposed ? 2 : 1]) {
      fail<ShapeError>("matmul: cannot multiply matrices of shape ", a, " by ", b);
    }
    return a.with(2, b[transposed ? 1 : 2]);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Shape& a = step.input(0).shape;
    const auto y = step.allocate();
    B::multiply({a[0], a[1], a[2], y.shape[2], false, transposed}, step.data(0), step.data(1), y.data());
    return y.value();
  }

  /// For y = a b, da = dy b' and db = a' dy.
  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const Index count = step.shape[0], rows = step.shape[1], inner = step.input(0).shape[2], columns = step.shape[2];
    const auto pass_back = [&](Index i, const MatrixProducts& products, const T* left, const T* right) {
      if (!step.needs(i)) return;
      const auto dx = step.allocate_gradient(i);
      B::multiply(products, left, right, dx.data());
      step.pass_back(i, dx.value());
    };
    const T* dy = step.gradient.data();
    pass_back(0, {count, rows, columns, inner, false, !transposed}, dy, step.data(1));
    transposed ? pass_back(1, {count, columns, rows, inner, true}, dy, step.data(0))
               : pass_back(1, {count, inner, rows, columns, true}, step.data(0), dy);
  }
};

}  // namespace ops

/// The shape of `matmul`'s result.
inline Shape product_shape(const Shape& a, const Shape& b, bool transposed) {
  if (a.rank() < 2 || b.rank() < 2) fail<ShapeError>("matmul: expected at least two axes, got shapes ", a, " and ", b);
  const Index rank = std::max(a.rank(), b.rank()), row = rank - 2, column = rank - 1;
  const Shape left = with_rank(a, rank), right = with_rank(b, rank);
  if (left[column] != right[transposed ? column : row]) {
    fail<ShapeError>("matmul: cannot multiply matrices of shape ", a, " by ", b);
  }
  const Shape stack = broadcast(left.with(row, 1).with(column, 1), right.with(row, 1).with(column, 1));
  return stack.with(row, left[row]).with(column, right[transposed ? row : column]);
}

/// The products of the matrices in the last two axes, or of a's with the transposes of b's. The other axes broadcast.
template <Variable V>
V matmul(const V& a, const V& b, bool transposed = false) {
  const Shape shape = product_shape(a.shape(), b.shape(), transposed);
  const Index row = shape.rank() - 2, column = shape.rank() - 1;
  const auto matrices = [&](const V& x) {
    const Shape own = with_rank(x.shape(), shape.rank());
    return reshape(expand(x, shape.with(row, own[row]).with(column, own[column])),
                   {shape.size_of(0, row), own[row], own[column]});
  };
  const V first = matrices(a), second = matrices(b);
  return reshape(record(ops::MatrixProduct{transposed}, first, second), shape);
}

}  // namespace mcdrop
