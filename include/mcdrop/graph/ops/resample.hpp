#pragma once

// Ops that change the spatial size of every channel.

#include <optional>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

struct Pool {
  Pooling pooling;

  static Traits traits() { return {.view_inputs = 1, .channelwise = true}; }

  Shape shape(const Shape& x) const {
    if (x.spatial_rank() == 0) fail<ShapeError>("pool: expected spatial axes, got shape ", x);
    const auto& [kernel, stride, padding] = pooling.window;
    for (int axis = 0; axis < 3; ++axis) {
      if (2 * padding[axis] > kernel[axis]) {
        fail<ArgumentError>("pool: expected padding of at most half the kernel ", kernel[axis], ", got ",
                            padding[axis]);
      }
    }
    return pooling.window.output("pool", x);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate(step.input(0).live());
    B::pool(step.input(0), pooling, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::pool_gradient(step.input(0), pooling, step.gradient, dx);
    step.pass_back(0, dx.value());
  }
};

struct Resize {
  Extent extent;
  Interpolation method;

  static Traits traits() { return {.view_inputs = 1, .channelwise = true}; }

  Shape shape(const Shape& x) const {
    if (x.spatial_rank() == 0) fail<ShapeError>("resize: expected spatial axes, got shape ", x);
    return x.with_extent(extent);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate(step.input(0).live());
    B::resize(step.input(0), method, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::resize_gradient(step.gradient, method, dx);
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

/// The stride is the kernel unless given. A remainder that fills no window is left out.
template <Variable V>
V pool(const V& x, Reduction reduction, const PerAxis& kernel, const std::optional<PerAxis>& stride = {},
       const PerAxis& padding = 0) {
  const Index rank = x.shape().spatial_rank();
  const Window window{kernel.extent(rank, 1), stride.value_or(kernel).extent(rank, 1), padding.extent(rank, 0)};
  return record(ops::Pool{{reduction, window}}, x);
}

/// To the spatial size of `like`.
template <Variable V>
V resize(const V& x, const Shape& like, Interpolation method = Interpolation::linear) {
  if (like.rank() != x.shape().rank()) fail<ShapeError>("resize: cannot size shape ", x.shape(), " like ", like);
  return like.extent() == x.shape().extent() ? x : record(ops::Resize{like.extent(), method}, x);
}

}  // namespace mcdrop
