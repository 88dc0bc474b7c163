#pragma once

#include <optional>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

/// Inputs: x; then weight and bias, if it has them; then the running mean and variance, if it has those.
struct Normalise {
  std::optional<Scope> scope;  ///< Of the statistics that it takes itself. Without, it uses the running ones.
  double epsilon;
  double momentum = 0;

  Traits traits() const { return {.returns_view = true, .channelwise = true, .statistics = scope}; }

  Shape shape(const Shape& x, const auto&... per_channel) const {
    if (x.rank() < (scope == Scope::example ? 3 : 2)) fail<ShapeError>("norm: too few axes in shape ", x);
    if (((per_channel != Shape{x.channels()}) || ...)) {
      fail<ShapeError>("norm: expected ", std::max({Index{0}, per_channel.size()...}), " channels, got shape ", x);
    }
    return x;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Value<T> y{step.shape, step.input(0).sources};
    const Norm<T>& norm =
        y.sources.front().norm.emplace(Norm<T>{statistics(step), T(epsilon), step.data(1), step.data(2)});
    if (scope == Scope::batch) {
      const Index count = y.shape.batch() * y.shape.plane_size();
      step.run.observations.push_back({norm.statistics, count, T(momentum), step.data(3), step.data(4)});
    }
    return y;
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    const auto weight = step.needs(1) ? step.allocate_gradient(1) : Output<T>{};
    const auto bias = step.needs(2) ? step.allocate_gradient(2) : Output<T>{};
    B::norm_gradient(step.input(0), *step.output.sources.front().norm, scope.has_value(), step.gradient, dx,
                     weight.data(), bias.data());
    step.pass_back(0, dx.value());
    step.pass_back(1, weight.value());
    step.pass_back(2, bias.value());
  }

 private:
  template <class T, class B>
  Statistics<T> statistics(const Forward<T, B>& step) const {
    const Value<T>& x = step.input(0);
    if (!scope) {
      return {Scope::batch, x.shape.channels(), step.input(3).sources.front().data, step.input(4).sources.front().data};
    }
    if (x.statistics && x.statistics->scope == *scope) return *x.statistics;
    auto result = step.run.workspace->statistics(x.shape, *scope);
    B::measure(x, result);
    return result;
  }
};

}  // namespace ops

/// Each channel of each example gets mean 0 and variance 1.
template <Variable V>
V instance_norm(const V& x, double epsilon = 1e-5) {
  return record(ops::Normalise{Scope::example, epsilon}, x);
}

}  // namespace mcdrop
