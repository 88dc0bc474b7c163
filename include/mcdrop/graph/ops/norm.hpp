#pragma once

#include <optional>

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/ops/shared_norm.hpp"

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
    Norm<T>& norm = y.sources.front().norm.emplace(Norm<T>{statistics(step), T(epsilon), step.data(1), step.data(2)});
    if (scope == Scope::batch) {
      const Index count =
          shared(step) ? share_statistics(step, norm.statistics) : y.shape.batch() * y.shape.plane_size();
      step.run.observations.push_back({norm.statistics, count, T(momentum), step.data(3), step.data(4)});
    }
    return y;
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const Norm<T>& norm = *step.output.sources.front().norm;
    const auto dx = step.allocate_gradient(0);
    const auto per_channel = [&](Index i) {
      return step.needs(i) || shared(step) ? step.run.workspace->output({step.shape.channels()}) : Output<T>{};
    };
    const auto weight = per_channel(1), bias = per_channel(2);
    B::norm_gradient(step.input(0), norm, scope && !shared(step), step.gradient, dx, weight.data(), bias.data());
    step.pass_back(0, dx.value());
    if (shared(step)) pass_back_through_statistics(step, norm, weight.data(), bias.data());
    step.pass_back(1, weight.value());
    step.pass_back(2, bias.value());
  }

 private:
  bool shared(const auto& step) const { return scope == Scope::batch && step.run.team->size() > 1; }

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
