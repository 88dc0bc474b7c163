#pragma once

#include <optional>
#include <span>

#include "mcdrop/graph/ops/norm.hpp"

namespace mcdrop {
namespace ops {

/// Layer norm over the last axis. Its inputs are x, and the weight and the bias if it has them.
struct LayerNorm {
  static constexpr auto name = "layer_norm";
  double epsilon;

  static Shape shape(const Shape& x, const auto&... per_feature) {
    if (((per_feature != Shape{x[x.axis(-1)]}) || ...)) {
      fail<ShapeError>("layer norm: expected ", std::max({Index{0}, per_feature.size()...}), " features, got shape ",
                       x);
    }
    return x;
  }

  static Shape as_rows(const Shape& x) { return around(x, x.rank() - 1, x.rank() - 1); }

  template <Variable V>
  V lower(std::span<const V> inputs) const {
    const Shape shape = inputs[0].shape(), rows = as_rows(shape);
    const V standard = reshape(instance_norm(reshape(inputs[0], {rows[0], 1, rows[1]}), epsilon), shape);
    return inputs.size() > 1 ? standard * inputs[1] + inputs[2] : standard;
  }

  template <RowKernels B>
  static bool runs_whole(const Shape& /*x*/) {
    return true;
  }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate();
    B::normalise_rows(as_rows(step.shape), T(epsilon), step.data(0), step.data(1), step.data(2), y.data());
    return y.value();
  }
};

}  // namespace ops

/// The elements of the last `axes` axes together get mean 0 and variance 1 (Ba et al. 2016).
template <Variable V>
V layer_norm(const V& x, Index axes, double epsilon = 1e-5,
             const std::optional<NormWeights<std::type_identity_t<V>>>& affine = {}) {
  const Shape shape = x.shape(), rows = around(shape, shape.axis(-axes), shape.rank() - 1), features{rows[1]};
  const V flat = axes == 1 && shape.rank() > 1 ? x : reshape(x, rows);
  const ops::LayerNorm op{epsilon};
  if (!affine) return reshape(record(op, flat), shape);
  // Weights that are not one for each feature, or that depend on the input, are applied after it.
  const auto per_feature = [&](const V& y) {
    return y.stage() == Stage::weights && y.shape() == Shape(shape.dims().last(axes));
  };
  if (!per_feature(affine->weight) || !per_feature(affine->bias)) {
    return reshape(record(op, flat), shape) * affine->weight + affine->bias;
  }
  const V weight = reshape(affine->weight, features), bias = reshape(affine->bias, features);
  return reshape(record(op, flat, weight, bias), shape);
}

}  // namespace mcdrop
