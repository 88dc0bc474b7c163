#pragma once

#include <string_view>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

template <class... Rest>
Shape same_shape(std::string_view op, const Shape& first, const Rest&... rest) {
  if (((rest != first) || ...)) fail<ShapeError>(op, ": expected equal shapes, got ", first, " and ", rest...);
  return first;
}

/// The sum of its inputs. Of one input, it is how the planner makes a view plain.
struct Sum {
  static Traits traits() { return {.view_inputs = 2}; }
  static Shape shape(const auto&... terms) { return same_shape("add", terms...); }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    std::vector<Value<T>> terms;
    terms.reserve(step.inputs());
    for (Index i = 0; i < step.inputs(); ++i) terms.push_back(step.input(i));
    const auto y = step.allocate();
    B::sum(std::span<const Value<T>>(terms), y);
    return y.value();
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    for (Index i = 0; i < step.inputs(); ++i) step.pass_back(i, step.gradient);
  }
};

struct Product {
  static Shape shape(const Shape& a, const Shape& b) { return same_shape("multiply", a, b); }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    const auto y = step.allocate();
    B::apply(y.shape.size(), elementwise::Product{}, y.data(), step.data(0), step.data(1));
    return y.value();
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    for (const Index i : {0, 1}) {
      if (!step.needs(i)) continue;
      const auto dx = step.allocate_gradient(i);
      B::apply(dx.shape.size(), elementwise::Product{}, dx.data(), step.data(1 - i), step.gradient.data());
      step.pass_back(i, dx.value());
    }
  }
};

/// f of every element, where f knows its derivative.
template <class F>
struct Map {
  F f{};

  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate();
    B::apply(y.shape.size(), elementwise::Map<F>{f}, y.data(), step.data(0));
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::apply(dx.shape.size(), elementwise::ChainRule<F>{f}, dx.data(), step.data(0), step.gradient.data());
    step.pass_back(0, dx.value());
  }
};

struct Mean {
  static Shape shape(const Shape& /*x*/) { return {}; }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    const auto y = step.allocate();
    B::average(step.input(0), y.data());
    return y.value();
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    const auto dx = step.allocate_gradient(0);
    const Index count = dx.shape.size();
    B::apply(count, elementwise::Broadcast<T>{step.gradient.data(), T(1) / T(count)}, dx.data());
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

// clang-format off
template <Variable V> V operator*(const V& x, double scale) { return record(ops::Map<elementwise::Affine>{{scale, 0}}, x); }
template <Variable V> V operator+(const V& x, double shift) { return record(ops::Map<elementwise::Affine>{{1, shift}}, x); }
template <Variable V> V operator*(double scale, const V& x) { return x * scale; }
template <Variable V> V operator-(const V& x) { return x * -1.0; }
template <Variable V> V operator+(double shift, const V& x) { return x + shift; }
template <Variable V> V operator-(const V& x, double shift) { return x + -shift; }
template <Variable V> V operator-(double shift, const V& x) { return -x + shift; }
template <Variable V> V operator+(const V& a, const V& b) { return record(ops::Sum{}, a, b); }
template <Variable V> V operator-(const V& a, const V& b) { return a + -b; }
template <Variable V> V operator*(const V& a, const V& b) { return record(ops::Product{}, a, b); }

template <Variable V> V abs(const V& x) { return record(ops::Map<elementwise::Abs>{}, x); }
template <Variable V> V square(const V& x) { return record(ops::Map<elementwise::Square>{}, x); }
template <Variable V> V exp(const V& x) { return record(ops::Map<elementwise::Exp>{}, x); }
template <Variable V> V log(const V& x) { return record(ops::Map<elementwise::Log>{}, x); }
template <Variable V> V tanh(const V& x) { return record(ops::Map<elementwise::Tanh>{}, x); }
template <Variable V> V sigmoid(const V& x) { return 0.5 * tanh(0.5 * x) + 0.5; }

/// The mean of all elements: a scalar.
template <Variable V> V mean(const V& x) { return record(ops::Mean{}, x); }
// clang-format on

}  // namespace mcdrop
