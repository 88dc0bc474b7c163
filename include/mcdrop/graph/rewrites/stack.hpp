#pragma once

// A graph for one example becomes a graph for several, or a graph for one pass a graph for several.
//
// A prediction traces a network on one example only. In the stacked graph a node either is shared by all members, or
// holds the members' own tensors one after another along its first axis. So wherever a network moves its examples, and
// whatever it sums over, no example can reach another's result.

#include <algorithm>
#include <vector>

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

/// Whether the members of a stack differ in their inputs, their masks or both. Nodes that depend on no such difference
/// are computed once.
struct Differing {
  bool inputs = false, masks = false;
};

namespace detail {

/// Puts one node into a stack of `count` members. `stacked[i]` says whether its input i is stacked already.
template <class T, class B>
struct Stacking {
  using V = Var<T, B>;

  Rewriting<T, B>& step;
  Index count;
  std::vector<Shape> own_shapes;  ///< The shapes of the inputs for one member.
  std::vector<bool> stacked;

  static Shape times(const Shape& own, Index count) { return own.with_batch(Shape{count, own.batch()}.size()); }

  /// A shared tensor, once for each member.
  static V repeated(const V& x, Index count) {
    const Shape row{1, 1, x.shape().size()};
    return reshape(expand(reshape(x, row), row.with_batch(count)), times(x.shape(), count));
  }

  V add() const {
    const Node<T, B>& node = step.node;
    const Shape shape = times(node.shape, count);
    if (node.template as<ops::Reshape>()) return reshape(step.input(0), shape);
    if (const auto* moving = node.template as<ops::Permute>(); moving && moving->order.front() != 0) {
      std::vector<Index> order{0};
      for (const Index axis : moving->order) order.push_back(axis + 1);
      return reshape(permute(with_members_apart(0), order), shape);
    }
    if (node.template as<ops::Expand>()) {
      if (own_shapes[0].batch() == node.shape.batch()) return expand(step.input(0), shape);
      return reshape(expand(with_members_apart(0), with_member_axis(node.shape, count)), shape);
    }
    if (const auto* combining = node.template as<ops::Combine>()) {
      const auto broadcasts = [&](Index i) {
        return node.shape.rank() > 0 && own_shapes[i].batch() == (stacked[i] ? node.shape.batch() : 1);
      };
      if (broadcasts(0) && broadcasts(1)) return record(*combining, step.input(0), step.input(1));
      const V first = with_members_apart(0), second = with_members_apart(1);
      return reshape(record(*combining, first, second), shape);
    }
    return row_by_row(shape);
  }

 private:
  static Shape with_member_axis(const Shape& own, Index members) {
    return with_rank(own, own.rank() + 1).with_batch(members);
  }

  /// Input i with an axis of its own for the members, which has size 1 if they share it.
  V with_members_apart(Index i) const {
    return reshape(step.input(i), with_member_axis(own_shapes[i], stacked[i] ? count : 1));
  }

  /// Most ops treat the rows along the first axis alike, and so just get more of them.
  V row_by_row(const Shape& shape) const {
    Node<T, B>& node = step.node;
    std::vector<Shape> shapes;
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      const bool has_rows = i < node.traits.row_inputs;
      if (stacked[i] && !has_rows) fail<ShapeError>(node.op->name(), " cannot take weights of its own for each row");
      if (!stacked[i] && has_rows) node.inputs[i] = repeated(step.input(i), count).node();
      shapes.push_back(step.input(i).shape());
    }
    if (node.op->shape_rule(*node.op, shapes) != shape) fail<ShapeError>(node.op->name(), " does not keep rows apart");
    node.shape = shape;
    return step.add();
  }
};

}  // namespace detail

/// Every output is stacked. It throws a ShapeError if an op cannot take a stack, such as a convolution whose weights
/// differ between the members. They must then run one at a time.
template <class T, class B>
Graph<T, B> stack(const Graph<T, B>& graph, Index count, Differing differing) {
  using Stacking = detail::Stacking<T, B>;
  if (count == 1) return graph;
  std::vector<bool> stacked(graph.size());
  Graph<T, B> result = rewrite(graph, [&](Rewriting<T, B>& step) {
    Stacking stacking{step, count, {}, {}};
    for (const Index input : graph[step.original].inputs) {
      stacking.own_shapes.push_back(graph[input].shape);
      stacking.stacked.push_back(stacked[input]);
    }
    stacked[step.original] = (differing.inputs && step.node.feed >= 0) ||
                             (differing.masks && step.node.traits.dropout) ||
                             std::ranges::count(stacking.stacked, true) > 0;
    if (stacked[step.original] && step.node.op) return stacking.add();
    if (stacked[step.original]) step.node.shape = Stacking::times(step.node.shape, count);
    return step.add();
  });
  Named<Index> outputs = result.outputs();
  for (Index i = 0; i < outputs.size(); ++i) {
    if (!stacked[graph.outputs().at(i)]) outputs.at(i) = Stacking::repeated({result, outputs.at(i)}, count).node();
  }
  return result.with_outputs(outputs);
}

}  // namespace mcdrop
