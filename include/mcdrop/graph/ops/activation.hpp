#pragma once

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

struct LeakyRelu {
  double slope;

  static Traits traits() { return {.view_inputs = 1, .returns_view = true, .channelwise = true}; }

  Shape shape(const Shape& x) const {
    if (!(slope >= 0 && slope <= 1)) fail<ArgumentError>("leaky_relu: expected a slope in [0, 1], got ", slope);
    return x;
  }

  /// After an activation that is already pending, the slopes multiply.
  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Value<T> y{step.shape, step.input(0).sources};
    for (auto& source : y.sources) source.slope *= T(slope);
    return y;
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::relu_gradient(step.input(0), T(slope), step.gradient, dx);
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

/// x where it is positive, and slope * x elsewhere.
template <Variable V>
V leaky_relu(const V& x, double slope) {
  return record(ops::LeakyRelu{slope}, x);
}

template <Variable V>
V relu(const V& x) {
  return leaky_relu(x, 0);
}

}  // namespace mcdrop
