#pragma once

#include "mcdrop/graph/ops/attention.hpp"
#include "mcdrop/nn/convolution.hpp"

namespace mcdrop {

/// Multi-head self-attention on (batch, tokens, features), under the keys of PyTorch's `MultiheadAttention`.
template <std::floating_point T = float, class B = Cpu>
struct SelfAttention {
  Linear<T, B> in_proj, out_proj;
  Index heads;
  double dropout;  ///< The rate at which attention weights are dropped.

  SelfAttention(Index features, Index head_count, double rate, Random& random)
      : in_proj(features, 3 * features, random),
        out_proj(features, features, random),
        heads(head_count),
        dropout(rate) {
    if (heads < 1 || features % heads != 0) {
      fail<ArgumentError>("attention: expected heads that divide ", features, " features, got ", heads);
    }
  }

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const Shape shape = x.shape();
    if (shape.rank() != 3) fail<ShapeError>("attention: expected shape (batch, tokens, features), got ", shape);
    // The heads of the queries, keys and values become the channels.
    const auto all = transpose(reshape(in_proj(x), {shape[0], shape[1], 3 * heads, shape[2] / heads}), 1, 2);
    const auto part = [&](Index i) { return channels(all, i * heads, heads); };
    return out_proj(reshape(transpose(attention(part(0), part(1), part(2), pass, {.dropout = dropout}), 1, 2), shape));
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("in_proj_weight", self.in_proj.weight);
    visitor("in_proj_bias", self.in_proj.bias);
    visitor("out_proj", self.out_proj);
  }
};

}  // namespace mcdrop
