#pragma once

#include "mcdrop/core/random.hpp"
#include "mcdrop/graph/ops/indexing.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// A learned vector for each id: ids of any shape become (..., features). It starts standard normal, as PyTorch's does.
template <std::floating_point T = float, class B = Cpu>
struct Embedding {
  TensorOn<T, B> weight;  ///< (entries, features)

  Embedding(Index entries, Index features, Random& random) {
    Tensor<T> values({entries, features});
    if (values.empty()) fail<ArgumentError>("embedding: expected positive sizes, got shape ", values.shape());
    for (T& value : values.values()) value = T(random.normal());
    weight = TensorOn<T, B>(values.shape(), values.values());
  }

  Var<T, B> operator()(const Var<T, B>& ids) const { return embedding(ids, ids.parameter(weight)); }

  static void visit(auto& self, auto&& visitor) { visitor("weight", self.weight); }
};

}  // namespace mcdrop
