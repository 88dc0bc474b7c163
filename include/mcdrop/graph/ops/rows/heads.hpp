#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop::ops {

/// Attention as one kernel, on tensors of shape (examples, tokens, heads, features), which is how linear layers write
/// and read them. A bias has the shape (examples, heads or 1, queries or 1, keys). It has no gradient.
struct Heads {
  static constexpr auto name = "heads";
  double scale;
  std::optional<DropoutSite> site;

  Traits traits() const { return {.dropout = site, .row_inputs = 4}; }
  static Shape shape(const Shape& query, const Shape& /*key*/, const Shape& value, const auto&... /*bias*/) {
    return query.with(3, value[3]);
  }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Shape &query = step.input(0).shape, &key = step.input(1).shape;
    const NeededParts wanted = step.needed(step.node, query[0] * query[1]),
                      values = step.needed(step.input_nodes[2], key[0] * key[1]);
    NeededParts readable = step.needed(step.input_nodes[1], key[0] * key[1]);
    std::ranges::transform(readable, values, readable.begin(), std::bit_and<char>());
    const auto bias = step.inputs() > 3 ? Strided<T>::broadcasting(step.data(3), step.input(3).shape) : Strided<T>{};
    std::vector<char> may_round(query[0]);
    for (Index n = 0; step.run.anchors && n < query[0]; ++n) may_round[n] = step.run.anchors->rounds(n);
    const auto y = step.allocate();
    B::attend({query[0], query[2], query[1], key[1], query[3], step.shape[3], T(scale), step.data(0), step.data(1),
               step.data(2), bias, step.dropout_at(site), wanted, readable, may_round},
              y.data());
    return y.value();
  }
};

}  // namespace mcdrop::ops
