#include <doctest/doctest.h>

#include "support/op_cases.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

TEST_CASE("every op's gradient agrees with finite differences, as written and fused") {
  for (const Shape& shape : {Shape{4, 3}, Shape{2, 3, 7}, Shape{2, 2, 5, 4}, Shape{1, 2, 2, 3, 2}}) {
    for (const auto& op : op_cases<Var<double, Reference>>(shape, 3)) {
      if (op.inputs.back().size() > 400 || op.inputs[op.inputs.size() / 2].size() > 400)
        continue;  // Slow, and covered at a lower rank.
      INFO(op.name, " on shape ", shape);
      CHECK(gradient_error(op.f, noise_for<double>(op.inputs), false) < 1e-6);
      CHECK(gradient_error(op.f, noise_for<double>(op.inputs), true) < 1e-6);
    }
  }
}

/// A user's op: x^3, with a gradient that is right only for a factor of 3.
struct Cube {
  double factor;

  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    const auto y = step.allocate();
    B::apply(
        y.shape.size(), [](T& out, T x) { out = x * x * x; }, y.data(), step.data(0));
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    const auto chain = [this](T& out, T x, T dy) { out = T(factor) * x * x * dy; };
    B::apply(dx.shape.size(), chain, dx.data(), step.data(0), step.gradient.data());
    step.pass_back(0, dx.value());
  }
};

TEST_CASE("a user's op gets plain inputs, and the check finds its wrong gradient") {
  const auto error = [](double factor) {
    const auto f = [=](const auto& v) { return record(Cube{factor}, relu(concatenate(v[0], v[0]))); };
    return gradient_error(f, noise_for<double>({{2, 3, 4}}), true);
  };
  CHECK(error(3) < 1e-6);
  CHECK(error(2.9) > 0.01);
}

}  // namespace mcdrop::test
