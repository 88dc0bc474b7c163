#pragma once

#include <cmath>
#include <optional>

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/softmax.hpp"

namespace mcdrop {
namespace ops {

/// (count, rows, inner) times (count, inner, columns), or times the transposes of (count, columns, inner).
struct MatrixProduct {
  static constexpr auto name = "matmul";
  bool transposed = false;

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

/// The products of the matrices in the last two axes, or of a's with the transposes of b's. The other axes broadcast.
template <Variable V>
V matmul(const V& a, const V& b, bool transposed = false) {
  if (a.shape().rank() < 2 || b.shape().rank() < 2) {
    fail<ShapeError>("matmul: expected at least two axes, got shapes ", a.shape(), " and ", b.shape());
  }
  const Index rank = std::max(a.shape().rank(), b.shape().rank()), row = rank - 2, column = rank - 1;
  const Shape left = with_rank(a.shape(), rank), right = with_rank(b.shape(), rank);
  const Shape stack = broadcast(left.with(row, 1).with(column, 1), right.with(row, 1).with(column, 1));
  const auto matrices = [&](const V& x, const Shape& own) {
    return reshape(expand(x, stack.with(row, own[row]).with(column, own[column])),
                   {stack.size(), own[row], own[column]});
  };
  const V first = matrices(a, left), second = matrices(b, right);
  const V products = record(ops::MatrixProduct{transposed}, first, second);
  return reshape(products, stack.with(row, left[row]).with(column, products.shape()[2]));
}

template <Variable V>
struct AttentionOptions {
  double dropout = 0;             ///< The rate at which attention weights are dropped. At 0 there is no dropout site.
  std::optional<double> scale{};  ///< The factor on the scores: by default 1 / sqrt(features).
  std::optional<V> bias{};        ///< It is added to the scores.
};

/// Scaled dot-product attention (Vaswani et al. 2017) on tensors of shape (..., tokens, features).
template <Variable V>
V attention(const V& query, const V& key, const V& value, const Pass& pass, const AttentionOptions<V>& options = {}) {
  const auto features = static_cast<double>(query.shape()[query.shape().axis(-1)]);
  const V scores = matmul(query * options.scale.value_or(1 / std::sqrt(features)), key, true);
  const V weights = softmax(options.bias ? scores + *options.bias : scores, -1);
  return matmul(options.dropout == 0 ? weights : dropout(weights, options.dropout, pass), value);
}

}  // namespace mcdrop
