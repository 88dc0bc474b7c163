#pragma once

// Norms, activations and concatenations return views, and leave their work to the next reader. Wherever that reader
// cannot take the view, a copy goes between the two. The outputs are made plain too.

#include <map>
#include <vector>

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

/// Without `fuse`, no op gets a view, and so the graph runs as it was written.
template <class T, class B>
Graph<T, B> make_views_plain(const Graph<T, B>& graph, bool fuse = true) {
  std::vector<unsigned> kinds;    // For each node of the new graph.
  std::map<Index, Index> copies;  // All readers of a view share one copy.
  const auto without = [&](unsigned refused, const Var<T, B>& x) {
    if ((kinds[x.node()] & refused) == 0) return x.node();
    const auto [copy, is_new] = copies.try_emplace(x.node(), x.graph().size());
    if (is_new) {
      record(ops::Sum{}, x);
      kinds.push_back(0);
    }
    return copy->second;
  };
  Graph<T, B> result = rewrite(graph, [&](Rewriting<T, B>& step) {
    for (Index i = 0; i < std::ssize(step.node.inputs); ++i) {
      step.node.inputs[i] = without(fuse ? refused_views(step.node.traits, i) : View::any, step.input(i));
    }
    kinds.push_back(view_kinds(step.node, kinds));
    return step.add();
  });
  const Named<Index> outputs = result.outputs().map([&](Index output) { return without(View::any, {result, output}); });
  return result.with_outputs(outputs);
}

}  // namespace mcdrop
