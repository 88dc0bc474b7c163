#pragma once

#include <vector>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// A leaky ReLU that learns its slopes (He et al. 2015): one for all channels, or one for each.
template <std::floating_point T = float, class B = Cpu>
struct Prelu {
  TensorOn<T, B> weight;

  explicit Prelu(Index slopes = 1, T initial = T(0.25))
      : weight(Shape{slopes}, std::vector<T>(Shape{slopes}.size(), initial)) {}

  Var<T, B> operator()(const Var<T, B>& x) const { return prelu(x, x.parameter(weight)); }

  static void visit(auto& self, auto&& visitor) { visitor("weight", self.weight); }
};

}  // namespace mcdrop
