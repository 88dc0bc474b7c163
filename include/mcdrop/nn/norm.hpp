#pragma once

#include <optional>
#include <vector>

#include "mcdrop/graph/ops/norm.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// Without weight or bias, as PyTorch's by default.
struct InstanceNorm {
  double epsilon = 1e-5;

  auto operator()(const Variable auto& x) const { return instance_norm(x, epsilon); }
};

/// It never changes itself: in training it reports the batch's statistics, and the trainer blends them in.
template <std::floating_point T = float, class B = Cpu>
struct BatchNorm {
  TensorOn<T, B> weight, bias, running_mean, running_var;
  double epsilon = 1e-5, momentum = 0.1;

  explicit BatchNorm(Index channels)
      : weight(Shape{channels}, std::vector<T>(std::max<Index>(channels, 0), 1)),
        bias(Shape{channels}),
        running_mean(bias),
        running_var(weight) {}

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
