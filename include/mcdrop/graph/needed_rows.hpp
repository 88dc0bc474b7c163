#pragma once

// Which rows of each node an output depends on. A sentence classifier reads only the first token of its last block,
// and nothing reads a token that attention masks as padding. The row kernels leave the others out.

#include <algorithm>
#include <optional>
#include <vector>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/layer_norm.hpp"
#include "mcdrop/graph/ops/rows/dense.hpp"
#include "mcdrop/graph/ops/rows/heads.hpp"
#include "mcdrop/graph/ops/rows/residual.hpp"

namespace mcdrop {
namespace detail {

/// The keys that some wanted query gives any weight, under a bias (examples, heads or 1, queries or 1, keys).
template <class T>
NeededParts attended_keys(const Value<T>& bias, const NeededParts& wanted) {
  const Index examples = bias.shape[0], rows = bias.shape[2], keys = bias.shape[3],
              queries = std::ssize(wanted) / examples;
  NeededParts attended(examples * keys);
  for (Index row = 0; row < examples * bias.shape[1] * rows; ++row) {
    const Index example = row / (bias.shape[1] * rows);
    if (rows > 1 && !wanted[example * queries + row % rows]) continue;
    const std::span<const T> own(bias.data() + row * keys, keys);
    // Where no key is left, the softmax spreads over all of them.
    const bool any_left = std::ranges::any_of(own, [](T x) { return x > T(-1e20); });
    for (Index j = 0; j < keys; ++j) attended[example * keys + j] |= !(any_left && own[j] <= T(-1e30));
  }
  return attended;
}

/// The parts of input i that a node reads, given `own`, the needed parts of its output. `values` holds the results of
/// the hoisted nodes.
template <class T, class B>
NeededParts needed_of_input(const Graph<T, B>& graph, const Node<T, B>& node, Index i, const NeededParts& own,
                            const std::vector<Value<T>>& values) {
  const Shape &shape = node.shape, &input = graph[node.inputs[i]].shape;
  if (const auto* some = node.template as<ops::SelectChannels>()) {
    NeededParts parts(input[0] * input[1]);
    for (Index n = 0; n < input[0]; ++n) std::fill_n(parts.begin() + n * input[1] + some->first, some->count, 1);
    return parts;
  }
  if (node.template as<ops::Heads>() && i < 3) {
    NeededParts queries = cut_into(shape[0] * shape[1], own);
    if (i == 0) return queries;
    const bool has_fixed_bias = node.inputs.size() > 3 && graph[node.inputs[3]].stage != Stage::pass;
    return has_fixed_bias ? attended_keys(values[node.inputs[3]], queries) : NeededParts();
  }
  if (own.empty()) return {};
  if (node.template as<ops::Dense>() || node.template as<ops::LayerNorm>() || node.template as<ops::Residual>()) {
    return i < node.traits.row_inputs ? cut_into(shape.size_of(0, shape.rank() - 1), own) : NeededParts();
  }
  const bool is_pointwise = node.template as<ops::Reshape>() || node.template as<ops::Activate>() ||
                            node.template as<ops::LeakyRelu>() || node.template as<ops::Dropout>() ||
                            node.template as<ops::Sum>() || node.template as<ops::Combine>() ||
                            node.template as<ops::Map<elementwise::Affine>>();
  return is_pointwise && input.size() == shape.size() ? own : NeededParts();
}

}  // namespace detail

/// The needed parts of each node that runs in every pass. `values` holds the results of the hoisted nodes. The result
/// is empty for a graph without attention.
template <class T, class B>
std::vector<NeededParts> needed_rows(const Graph<T, B>& graph, const std::vector<Value<T>>& values) {
  if (std::ranges::none_of(
          graph, [](const Node<T, B>& node) { return node.stage == Stage::pass && node.template as<ops::Heads>(); }))
    return {};
  std::vector<NeededParts> needed(graph.size());
  std::vector<bool> read(graph.size());
  for (const auto& [name, output] : graph.outputs()) read[output] = true;
  for (Index reader = graph.size() - 1; reader >= 0; --reader) {
    const Node<T, B>& node = graph[reader];
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      const Index input = node.inputs[i];
      if (graph[input].stage != Stage::pass) continue;
      NeededParts parts = detail::needed_of_input(graph, node, i, needed[reader], values);
      if (read[input]) {
        const Index count = std::max(std::ssize(parts), std::ssize(needed[input]));
        parts = cut_into(count, parts);
        std::ranges::transform(parts, cut_into(count, needed[input]), parts.begin(), std::bit_or<char>());
      }
      needed[input] = std::move(parts), read[input] = true;
    }
  }
  return needed;
}

}  // namespace mcdrop
