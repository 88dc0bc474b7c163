#pragma once

#include <optional>
#include <span>

#include "mcdrop/graph/ops/transposed_convolution.hpp"

namespace mcdrop {
namespace ops {

/// A linear map along the last axis. Its inputs are x, the weight, and the bias if there is one.
struct Linear {
  static constexpr auto name = "linear";
  bool inputs_first = false;  ///< The weight is (inputs, outputs), and not (outputs, inputs).

  Shape shape(const Shape& x, const Shape& weight, const std::optional<Shape>& bias = {}) const {
    const Index last = x.axis(-1), outputs = weight[inputs_first ? 1 : 0];
    check_filter(name, {x.size_of(0, last), x[last]}, weight, weight[inputs_first ? 0 : 1], outputs, bias);
    return x.with(last, outputs);
  }

  /// A linear layer is lowered to a convolution with no spatial axes.
  template <Variable V>
  V lower(std::span<const V> inputs) const {
    const Shape shape = inputs[0].shape();
    const Index last = shape.rank() - 1;
    const V rows = reshape(inputs[0], {shape.size_of(0, last), shape[last]});
    const auto bias = inputs.size() > 2 ? std::optional(inputs[2]) : std::nullopt;
    const V y = inputs_first ? convolve_transposed(rows, inputs[1], bias) : convolve(rows, inputs[1], bias);
    return reshape(y, shape.with(last, y.shape().channels()));
  }
};

}  // namespace ops

/// Along the last axis: x is (..., inputs), weight (outputs, inputs) and bias (outputs).
template <Variable V>
V linear(const V& x, const V& weight, const std::optional<std::type_identity_t<V>>& bias = {},
         const ops::Linear& op = {}) {
  return bias ? record(op, x, weight, *bias) : record(op, x, weight);
}

}  // namespace mcdrop
