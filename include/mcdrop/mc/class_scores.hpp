#pragma once

// What a network's output says of its classes, read from the ops that lead to it.

#include <optional>
#include <vector>

#include "mcdrop/graph/ops/linear.hpp"
#include "mcdrop/graph/ops/softmax.hpp"

namespace mcdrop {

/// An axis as it lies in memory, which no reshaping changes: `size` elements that are `stride` apart.
struct AxisInMemory {
  Index size, stride;

  static AxisInMemory of(const Shape& shape, Index axis) {
    return {shape[axis], shape.size_of(axis + 1, shape.rank())};
  }
  bool operator==(const AxisInMemory&) const = default;
};

/// Where the scores of an output's classes lie, and what they are.
struct ClassScores {
  std::optional<AxisInMemory> axis{};  ///< The axis that the last layer made, if it can be traced to the output.
  bool are_probabilities = false;      ///< The scores come from a softmax or a sigmoid, and are not logits.
};

namespace detail {

/// Where an axis of a node's input lies in its result.
template <class T, class B>
std::optional<AxisInMemory> carried_axis(AxisInMemory axis, const Shape& from, const Node<T, B>& node) {
  if (node.template as<ops::Reshape>()) return axis;
  const auto* moving = node.template as<ops::Permute>();
  for (Index to = node.shape.rank() - 1; to >= 0 && node.shape.rank() == from.rank(); --to) {
    const auto before = AxisInMemory::of(from, moving ? moving->order[to] : to),
               after = AxisInMemory::of(node.shape, to);
    if (before == axis) return after;
    // A reshape may have merged it with its neighbours.
    const bool within = axis.stride % before.stride == 0 && axis.size * axis.stride <= before.size * before.stride;
    if (within && after.size == before.size && (axis.size > 1 || axis.stride < before.size * before.stride)) {
      return AxisInMemory{axis.size, axis.stride / before.stride * after.stride};
    }
  }
  return std::nullopt;
}

/// Whether a node gives probabilities. `earlier` describes the nodes before it.
template <class T, class B>
bool gives_probabilities(const Graph<T, B>& graph, const Node<T, B>& node, const std::vector<ClassScores>& earlier) {
  const Node<T, B>& input = graph[node.inputs[0]];
  if (const auto* softmax = node.template as<ops::Softmax>()) return softmax->form != SoftmaxForm::logarithms;
  if (const auto* activation = node.template as<ops::Activate>()) {
    const auto kind = activation->f.kind;
    if (kind == elementwise::Unary::exp)
      return input.template as<ops::Softmax>() && !earlier[node.inputs[0]].are_probabilities;
    return kind == elementwise::Unary::sigmoid ||
           (kind == elementwise::Unary::clamp && earlier[node.inputs[0]].are_probabilities);
  }
  const auto* pooling = node.template as<ops::Pool>();
  const bool moves_or_averages = node.template as<ops::Reshape>() || node.template as<ops::Permute>() ||
                                 node.template as<ops::Resample>() || node.template as<ops::SelectChannels>() ||
                                 (pooling && pooling->pooling.reduction != Reduction::sum);
  return moves_or_averages && earlier[node.inputs[0]].are_probabilities;
}

}  // namespace detail

/// Describes the first output of a graph. The graph must not be lowered yet.
template <class T, class B>
ClassScores class_scores_of(const Graph<T, B>& graph) {
  std::vector<ClassScores> all;
  for (const Node<T, B>& node : graph) {
    ClassScores scores{.are_probabilities = node.op && detail::gives_probabilities(graph, node, all)};
    if (const auto* softmax = node.template as<ops::Softmax>()) {
      scores.axis = AxisInMemory::of(node.shape, softmax->axis);
    } else if (node.template as<ops::Linear>()) {
      scores.axis = AxisInMemory::of(node.shape, node.shape.rank() - 1);
    } else if (node.template as<ops::Convolution>() || node.template as<ops::TransposedConvolution>()) {
      scores.axis = AxisInMemory::of(node.shape, 1);
    } else {
      Index latest = -1;
      for (const Index input : node.inputs) {
        if (!all[input].axis || input < latest) continue;
        const auto axis = detail::carried_axis(*all[input].axis, graph[input].shape, node);
        if (axis && (!scores.axis || axis->size >= scores.axis->size)) scores.axis = axis, latest = input;
      }
    }
    all.push_back(scores);
  }
  return all[graph.outputs().at(0)];
}

}  // namespace mcdrop
