#pragma once

// Functions of each element. The ReLUs are left pending for the next reader; the others are applied as a view is read.

#include <cmath>

#include "mcdrop/graph/ops/arithmetic.hpp"

namespace mcdrop {
namespace ops {

struct LeakyRelu {
  static constexpr auto name = "leaky_relu";
  double slope;

  static Traits traits() {
    return {.view_inputs = 1,
            .returns_view = true,
            .channelwise = true,
            .refuses = View::activated,
            .adds = View::activated};
  }

  Shape shape(const Shape& x) const {
    if (!std::isfinite(slope)) fail<ArgumentError>("leaky_relu: expected a finite slope, got ", slope);
    return x;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Value<T> y{step.shape, step.input(0).sources};
    for (auto& source : y.sources) source.slope = T(slope);
    return y;
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::relu_gradient(step.input(0), T(slope), step.gradient, dx);
    step.pass_back(0, dx.value());
  }
};

/// A leaky ReLU whose slopes are its second input: one for all channels, or one for each.
struct Prelu {
  static constexpr auto name = "prelu";

  static Traits traits() {
    Traits traits = LeakyRelu::traits();
    traits.refuses |= View::selected;
    return traits;
  }

  static Shape shape(const Shape& x, const Shape& slopes) {
    if (slopes.size() != 1 && slopes != Shape{x.channels()}) {
      fail<ShapeError>("prelu: expected one slope, or one for each channel of shape ", x, ", got shape ", slopes);
    }
    return x;
  }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    Value<T> y{step.shape, step.input(0).sources};
    for (auto& source : y.sources) {
      source.slope_stride = step.input(1).shape.size() > 1 ? 1 : 0;
      source.slopes = from_element(step.array(1), source.offset * source.slope_stride);
    }
    return y;
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    const Shape ones = with_rank({}, step.shape.rank());
    const Index slopes = step.input(1).shape.size();
    Combine{{elementwise::Binary::leaky}}.pass_back(step, {step.shape, slopes > 1 ? ones.with_channels(slopes) : ones});
  }
};

/// Any of the functions of one number in backend/functions.hpp. If f(0) = 0, dropped channels are skipped.
struct Activate {
  static constexpr auto name = "activate";
  elementwise::Unary f;

  Traits traits() const {
    const bool keeps_zero = f(0.0) == 0;
    return {.view_inputs = 1, .channelwise = keeps_zero, .refuses = keeps_zero ? 0U : View::sparse};
  }

  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.bounded(step.allocate(step.input(0).live()));
    B::activate(step.input(0), f, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    Map<elementwise::Unary>{f}.backward(step);
  }
};

}  // namespace ops

template <Variable V>
V activate(const V& x, const elementwise::Unary& f) {
  return record(ops::Activate{f}, x);
}

// clang-format off
/// x where it is positive, and slope * x elsewhere.
template <Variable V> V leaky_relu(const V& x, double slope) { return record(ops::LeakyRelu{slope}, x); }
template <Variable V> V relu(const V& x) { return leaky_relu(x, 0); }
template <Variable V> V prelu(const V& x, const V& slopes) { return record(ops::Prelu{}, x, slopes); }

template <Variable V> V abs(const V& x) { return activate(x, {elementwise::Unary::abs}); }
template <Variable V> V square(const V& x) { return activate(x, {elementwise::Unary::square}); }
template <Variable V> V sqrt(const V& x) { return activate(x, {elementwise::Unary::sqrt}); }
template <Variable V> V pow(const V& x, double exponent) { return activate(x, {elementwise::Unary::power, exponent}); }
template <Variable V> V exp(const V& x) { return activate(x, {elementwise::Unary::exp}); }
template <Variable V> V log(const V& x) { return activate(x, {elementwise::Unary::log}); }
template <Variable V> V clamp(const V& x, double low, double high) { return activate(x, {elementwise::Unary::clamp, low, high}); }

template <Variable V> V tanh(const V& x) { return activate(x, {elementwise::Unary::tanh}); }
template <Variable V> V sigmoid(const V& x) { return activate(x, {elementwise::Unary::sigmoid}); }
template <Variable V> V softplus(const V& x) { return activate(x, {elementwise::Unary::softplus}); }
template <Variable V> V silu(const V& x) { return activate(x, {elementwise::Unary::silu}); }
template <Variable V> V mish(const V& x) { return activate(x, {elementwise::Unary::mish}); }
template <Variable V> V gelu(const V& x) { return activate(x, {elementwise::Unary::gelu}); }
template <Variable V> V gelu_tanh(const V& x) { return activate(x, {elementwise::Unary::gelu_tanh}); }
template <Variable V> V elu(const V& x, double alpha = 1) { return activate(x, {elementwise::Unary::elu, alpha}); }
template <Variable V> V hard_sigmoid(const V& x) { return activate(x, {elementwise::Unary::hard_sigmoid}); }
template <Variable V> V hard_swish(const V& x) { return activate(x, {elementwise::Unary::hard_swish}); }
// clang-format on

}  // namespace mcdrop
