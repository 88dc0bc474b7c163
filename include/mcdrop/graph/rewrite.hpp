#pragma once

// Rewritings of a graph into another that computes the same.

#include <optional>
#include <vector>

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/ops/convolution.hpp"
#include "mcdrop/graph/ops/layout.hpp"

namespace mcdrop {

/// How often each node is read on the way to `output`, which counts once itself. Nodes at 0 are dead.
template <class T, class B>
std::vector<Index> count_readers(const Var<T, B>& output) {
  std::vector<Index> readers(output.node() + 1);
  readers.back() = 1;
  for (Index node = output.node(); node >= 0; --node) {
    if (readers[node] == 0) continue;
    for (const Index input : output.graph()[node].inputs) ++readers[input];
  }
  return readers;
}

/// Copies what `output` depends on into `target`. `add(node, original)` adds each node, whose inputs are already
/// those of `target`, or something equal to it.
template <class T, class B, class Add>
Var<T, B> rewrite(const Var<T, B>& output, Graph<T, B>& target, Add add) {
  const auto readers = count_readers(output);
  std::vector<Index> moved(readers.size());
  for (Index original = 0; original <= output.node(); ++original) {
    if (readers[original] == 0) continue;
    Node<T, B> node = output.graph()[original];
    for (Index& input : node.inputs) input = moved[input];
    moved[original] = add(std::move(node), original).node();
  }
  return {target, moved.back()};
}

namespace detail {

/// The weight or bias of a convolution, `rows`, with its output channels mixed by the 1x1 weight `mixer`. The product
/// is itself a 1x1 convolution, so it is hoisted and differentiated like any other node.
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
Var<T, B> merge_linear_maps(const Var<T, B>& output, Graph<T, B>& target) {
  const auto readers = count_readers(output);
  return rewrite(output, target, [&](Node<T, B> node, Index original) {
    const auto* second = node.template as<ops::Convolution>();
    if (second && second->window == Window{} && readers[output.graph()[original].inputs[0]] == 1) {
      const Node<T, B> first = target[node.inputs[0]];
      const Index middle = first.shape.channels(), outputs = node.shape.channels();
      const Index positions = node.shape.batch() * node.shape.plane_size();
      const auto* convolution = first.template as<ops::Convolution>();
      if (convolution && convolution->window.groups == 1 && outputs <= middle) {
        const Index taps = target[first.inputs[1]].shape.example_size();
        const double apart = 1.0 * positions * middle * (taps + outputs),
                     merged = 1.0 * (positions + middle) * outputs * taps;
        if (merged < apart) return detail::compose(target, first, node);
      }
    }
    return target.add(std::move(node));
  });
}

}  // namespace mcdrop
