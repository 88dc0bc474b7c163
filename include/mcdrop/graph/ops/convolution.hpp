#pragma once

#include <optional>
#include <string_view>

#include "mcdrop/graph/ops/layout.hpp"

namespace mcdrop {
namespace ops {

/// Checks a convolution's input and bias against the channels that its weight implies.
inline void check_filter(std::string_view kind, const Shape& x, const Shape& weight, Index inputs, Index outputs,
                         const std::optional<Shape>& bias) {
  const Index rank = weight.spatial_rank();
  const auto name = [&] { return rank == 0 ? text("linear") : text(kind, rank, 'd'); };
  if (weight.rank() < 2 || x.rank() != weight.rank() || x.channels() != inputs) {
    fail<ShapeError>(name(), ": expected shape (batch, ", inputs, ") followed by ", rank, " spatial axes, got shape ",
                     x);
  }
  if (bias && *bias != Shape{outputs}) {
    fail<ShapeError>(name(), ": expected a bias of shape (", outputs, "), got shape ", *bias);
  }
}

/// The number of channels that the second axis of a weight stands for, over all groups.
inline Index over_groups(const Shape& weight, Index groups) {
  if (groups < 1 || weight[0] % groups != 0 || (groups > 1 && weight.spatial_rank() == 0)) {
    fail<ArgumentError>("convolution: expected groups that divide a weight of shape ", weight, ", got ", groups);
  }
  return weight[1] * groups;
}

/// Cross-correlation with zero padding, as in PyTorch. With no spatial axes it is a linear layer.
struct Convolution {
  static constexpr auto name = "convolve";
  Window window;

  static Traits traits() { return {.view_inputs = 1}; }

  Shape shape(const Shape& x, const Shape& weight, const std::optional<Shape>& bias = {}) const {
    check_filter("conv", x, weight, over_groups(weight, window.groups), weight[0], bias);
    return window.output("convolution", x).with_channels(weight[0]);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.summarised(step.allocate());
    B::convolve(step.input(0), Filter<const T>{window, step.data(1), step.data(2)}, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    if (step.needs(0)) {
      const auto dx = step.allocate_gradient(0);
      B::convolve_transposed(step.gradient, Filter<const T>{window, step.data(1)}, dx);
      step.pass_back(0, dx.value());
    }
    if (!step.needs(1) && !step.needs(2)) return;
    const auto weight = step.allocate_gradient(1);
    const auto bias = step.needs(2) ? step.allocate_gradient(2) : Output<T>{};
    B::convolve_filter_gradient(step.input(0), step.gradient, Filter<T>{window, weight.data(), bias.data()});
    step.pass_back(1, weight.value());
    step.pass_back(2, bias.value());
  }
};

}  // namespace ops

/// x is (batch, inputs, spatial axes...), weight (outputs, inputs / groups, kernel...) and bias (outputs).
template <Variable V>
V convolve(const V& x, const V& weight, const std::optional<std::type_identity_t<V>>& bias = {},
           const PerAxis& stride = 1, const PerAxis& padding = 0, const PerAxis& dilation = 1, Index groups = 1) {
  const Index rank = weight.shape().spatial_rank();
  const ops::Convolution op{
      {weight.shape().extent(), stride.extent(rank, 1), padding.extent(rank, 0), dilation.extent(rank, 1), groups}};
  return bias ? record(op, x, weight, *bias) : record(op, x, weight);
}

}  // namespace mcdrop
