#pragma once

#include <optional>
#include <vector>

#include "mcdrop/graph/ops/layer_norm.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

namespace detail {

template <class T, class B>
TensorOn<T, B> ones(const Shape& shape) {
  return {shape, std::vector<T>(shape.size(), 1)};
}

}  // namespace detail

/// Instance norm without a weight or a bias, as PyTorch's is by default.
struct InstanceNorm {
  double epsilon = 1e-5;

  auto operator()(const Variable auto& x) const { return instance_norm(x, epsilon); }
};

/// Group norm with a weight and a bias for each channel. With as many groups as channels, it is an affine instance
/// norm.
template <std::floating_point T = float, class B = Cpu>
struct GroupNorm {
  Index groups;
  TensorOn<T, B> weight, bias;
  double epsilon = 1e-5;

  GroupNorm(Index group_count, Index channels)
      : groups(group_count), weight(detail::ones<T, B>({channels})), bias(Shape{channels}) {}

  Var<T, B> operator()(const Var<T, B>& x) const {
    return group_norm(x, groups, epsilon, {{x.parameter(weight), x.parameter(bias)}});
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
  }
};

template <std::floating_point T = float, class B = Cpu>
struct AffineInstanceNorm : GroupNorm<T, B> {
  explicit AffineInstanceNorm(Index channels) : GroupNorm<T, B>(channels, channels) {}
};

/// Layer norm over the last axes, which have the shape given.
template <std::floating_point T = float, class B = Cpu>
struct LayerNorm {
  TensorOn<T, B> weight, bias;
  double epsilon = 1e-5;

  explicit LayerNorm(const Shape& shape) : weight(detail::ones<T, B>(shape)), bias(shape) {}

  Var<T, B> operator()(const Var<T, B>& x) const {
    return layer_norm(x, weight.shape().rank(), epsilon, {{x.parameter(weight), x.parameter(bias)}});
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
  }
};

/// Batch norm. The layer never changes itself: in training it reports the batch's statistics, and the trainer blends
/// them in.
template <std::floating_point T = float, class B = Cpu>
struct BatchNorm {
  TensorOn<T, B> weight, bias, running_mean, running_var;
  double epsilon = 1e-5, momentum = 0.1;

  explicit BatchNorm(Index channels)
      : weight(detail::ones<T, B>({channels})), bias(Shape{channels}), running_mean(bias), running_var(weight) {}

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const auto scope = pass.batch_statistics ? std::optional(Scope::batch) : std::nullopt;
    return record(ops::Normalise{scope, epsilon, momentum}, x, x.parameter(weight), x.parameter(bias),
                  x.graph().borrow(running_mean), x.graph().borrow(running_var));
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
    visitor("running_mean", self.running_mean);
    visitor("running_var", self.running_var);
  }
};

}  // namespace mcdrop
