#pragma once

// Two linear maps in a row become one, whose weights are the product of theirs.

#include <optional>

#include "mcdrop/graph/ops/convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace detail {

/// The weight or bias of a convolution, `rows`, with its output channels mixed by the 1x1 weight `mixer`. The product
/// is itself a 1x1 convolution, so it is folded and differentiated like any other node.
template <Variable V>
V mix_outputs(const V& rows, const V& mixer, const std::optional<std::type_identity_t<V>>& bias = {}) {
  const Index outputs = mixer.shape()[0], middle = mixer.shape()[1];
  const V as_planes = reshape(rows, {1, middle, rows.shape().example_size()});
  return reshape(convolve(as_planes, reshape(mixer, {outputs, middle, 1}), bias), rows.shape().with_batch(outputs));
}

/// One convolution for a 1x1 convolution `second` of the convolution `first`: W = W2 W1, b = W2 b1 + b2.
template <class T, class B>
Var<T, B> compose(Graph<T, B>& graph, const Node<T, B>& first, const Node<T, B>& second) {
  using V = Var<T, B>;
  const auto bias_of = [&](const Node<T, B>& node) {
    return node.inputs.size() > 2 ? std::optional(V(graph, node.inputs[2])) : std::nullopt;
  };
  const ops::Convolution op = *first.template as<ops::Convolution>();
  const V x(graph, first.inputs[0]), mixer(graph, second.inputs[1]);
  const V weight = mix_outputs(V(graph, first.inputs[1]), mixer);
  const auto bias = bias_of(first) ? mix_outputs(*bias_of(first), mixer, bias_of(second)) : bias_of(second);
  return bias ? record(op, x, weight, *bias) : record(op, x, weight);
}

}  // namespace detail

/// Merges each 1x1 convolution into the convolution before it, where nothing lies between and the work does not grow.
template <class T, class B>
Graph<T, B> merge_linear_maps(const Graph<T, B>& graph) {
  const auto readers = count_readers(graph);
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    const Node<T, B>& node = step.node;
    const auto* second = node.template as<ops::Convolution>();
    if (!second || second->window != Window{} || readers[graph[step.original].inputs[0]] != 1) return step.add();
    const Node<T, B> first = step.target[node.inputs[0]];
    const auto* convolution = first.template as<ops::Convolution>();
    const Index middle = first.shape.channels(), outputs = node.shape.channels();
    if (!convolution || convolution->window.groups != 1 || outputs > middle) return step.add();
    const Index positions = node.shape.batch() * node.shape.plane_size();
    const Index taps = step.target[first.inputs[1]].shape.example_size();
    const double apart = 1.0 * positions * middle * (taps + outputs),
                 merged = 1.0 * (positions + middle) * outputs * taps;
    return merged < apart ? detail::compose(step.target, first, node) : step.add();
  });
}

}  // namespace mcdrop
