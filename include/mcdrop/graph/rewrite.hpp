#pragma once

// What the rewrites in graph/rewrites/ share. Each is a function from a graph to another that computes the same.

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {

/// How often each node is read on the way to the outputs, each of which counts as a reader. Nodes at 0 are dead.
template <class T, class B>
std::vector<Index> count_readers(const Graph<T, B>& graph) {
  std::vector<Index> readers(graph.size());
  for (const auto& [name, output] : graph.outputs()) ++readers[output];
  for (Index node = graph.size() - 1; node >= 0; --node) {
    if (readers[node] == 0) continue;
    for (const Index input : graph[node].inputs) ++readers[input];
  }
  return readers;
}

/// One node on its way into a rewritten graph.
template <class T, class B>
struct Rewriting {
  Graph<T, B>& target;
  Node<T, B> node;  ///< Its inputs are already those of `target`.
  Index original;   ///< Its number in the graph that is being rewritten.

  Var<T, B> input(Index i) const { return {target, node.inputs[i]}; }
  /// Adds the node as it now is.
  Var<T, B> add() { return target.add(std::move(node)); }
};

/// Copies the nodes that the outputs need into a new graph. `replace` adds each node, or an equivalent, and returns its
/// result.
template <class T, class B>
Graph<T, B> rewrite(const Graph<T, B>& graph,
                    const std::type_identity_t<std::function<Var<T, B>(Rewriting<T, B>&)>>& replace) {
  const std::vector<Index> readers = count_readers(graph);
  Graph<T, B> target = graph.emptied();
  std::vector<Index> moved(graph.size());
  for (Index original = 0; original < graph.size(); ++original) {
    if (readers[original] == 0) continue;
    Rewriting<T, B> step{target, graph[original], original};
    for (Index& input : step.node.inputs) input = moved[input];
    moved[original] = replace(step).node();
  }
  for (const auto& [name, output] : graph.outputs()) target.output(name, {target, moved[output]});
  return target;
}

/// The graph without the nodes that no output needs.
template <class T, class B>
Graph<T, B> prune(const Graph<T, B>& graph) {
  return rewrite(graph, [](Rewriting<T, B>& step) { return step.add(); });
}

/// The kinds of `View` that a node's result may be, given those of all the nodes before it.
template <class T, class B>
unsigned view_kinds(const Node<T, B>& node, const std::vector<unsigned>& earlier) {
  unsigned inherited = 0;
  for (const Index input : node.inputs) inherited |= earlier[input];
  if (node.traits.returns_view) return (inherited & ~node.traits.removes) | node.traits.adds;
  return node.traits.channelwise ? inherited & View::sparse : 0;
}

/// The same for every node of a graph.
template <class T, class B>
std::vector<unsigned> view_kinds(const Graph<T, B>& graph) {
  std::vector<unsigned> kinds;
  kinds.reserve(graph.size());
  for (const Node<T, B>& node : graph) kinds.push_back(view_kinds(node, kinds));
  return kinds;
}

/// The kinds of view that an op cannot take as its input number i.
inline unsigned refused_views(const Traits& traits, Index i) {
  return i < traits.view_inputs ? traits.refuses : View::any;
}

}  // namespace mcdrop
