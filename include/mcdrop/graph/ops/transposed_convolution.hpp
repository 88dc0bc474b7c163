#pragma once

#include <optional>

#include "mcdrop/graph/ops/convolution.hpp"

namespace mcdrop {
namespace ops {

/// The transpose of the convolution with the same window and weight. Each is the other's gradient.
struct TransposedConvolution {
  static constexpr auto name = "convolve_transposed";
  Window window;
  Extent output_padding{};  ///< Extra output size, since a strided convolution maps several sizes to one.

  static Traits traits() { return {.view_inputs = 1}; }

  Shape shape(const Shape& x, const Shape& weight, const std::optional<Shape>& bias = {}) const {
    const Index outputs = over_groups(weight, window.groups);
    check_filter("conv_transpose", x, weight, weight[0], outputs, bias);
    window.check("transposed convolution");
    Extent extent = x.extent();
    for (int axis = 0; axis < 3; ++axis) {
      const Index stride = window.stride[axis], added = output_padding[axis];
      if (added < 0 || added >= stride) {
        fail<ArgumentError>("transposed convolution: expected an output padding from 0 to below the stride ", stride,
                            ", got ", added);
      }
      extent[axis] = (extent[axis] - 1) * stride + window.span(axis) - 2 * window.padding[axis] + added;
      if (extent[axis] < 1) fail<ShapeError>("transposed convolution: the padding leaves nothing of shape ", x);
    }
    return x.with_extent(extent).with_channels(outputs);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.summarised(step.allocate());
    B::convolve_transposed(step.input(0), Filter<const T>{window, step.data(1), step.data(2)}, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    if (step.needs(0)) {
      const auto dx = step.allocate_gradient(0);
      B::convolve(step.gradient, Filter<const T>{window, step.data(1)}, dx);
      step.pass_back(0, dx.value());
    }
    if (step.needs(1)) {
      const auto weight = step.allocate_gradient(1);
      B::convolve_filter_gradient(step.gradient, step.plain(step.input(0)), Filter<T>{window, weight.data()});
      step.pass_back(1, weight.value());
    }
    if (step.needs(2)) {
      const auto bias = step.allocate_gradient(2);
      const auto statistics = step.run.workspace->statistics(step.shape, Scope::batch);
      B::measure(step.gradient, statistics);
      const elementwise::Affine mean_to_sum{static_cast<double>(step.shape.batch() * step.shape.plane_size())};
      B::apply(bias.shape.size(), elementwise::Map<elementwise::Affine>{mean_to_sum}, bias.data(),
               static_cast<const T*>(statistics.mean.get()));
      step.pass_back(2, bias.value());
    }
  }
};

}  // namespace ops

/// As PyTorch's `conv_transpose`: the weight is (inputs, outputs / groups, kernel...).
template <Variable V>
V convolve_transposed(const V& x, const V& weight, const std::optional<std::type_identity_t<V>>& bias = {},
                      const PerAxis& stride = 1, const PerAxis& padding = 0, const PerAxis& output_padding = 0,
                      const PerAxis& dilation = 1, Index groups = 1) {
  const Index rank = weight.shape().spatial_rank();
  const ops::TransposedConvolution op{
      {weight.shape().extent(), stride.extent(rank, 1), padding.extent(rank, 0), dilation.extent(rank, 1), groups},
      output_padding.extent(rank, 0)};
  return bias ? record(op, x, weight, *bias) : record(op, x, weight);
}

}  // namespace mcdrop
