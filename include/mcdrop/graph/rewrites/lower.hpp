#pragma once

// Whole ops, such as attention, become the simpler ops that they are made of.

#include <algorithm>
#include <vector>

#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

/// With `keep_kernels`, an op stays whole if the back end has one kernel for it. Such a kernel has no gradient.
template <class T, class B>
Graph<T, B> lower(Graph<T, B> graph, bool keep_kernels = false) {
  const auto lowers = [&](const Node<T, B>& node) {
    return node.op && node.op->is_whole() && !(keep_kernels && node.op->runs_whole(node.shape));
  };
  // One whole op may be made of others, as attention is of a softmax.
  while (std::ranges::any_of(graph, lowers)) {
    graph = rewrite(graph, [&](Rewriting<T, B>& step) {
      if (!lowers(step.node)) return step.add();
      std::vector<Var<T, B>> inputs;
      inputs.reserve(step.node.inputs.size());
      for (const Index input : step.node.inputs) inputs.emplace_back(step.target, input);
      return Var<T, B>(step.target, step.node.op->lower(inputs));
    });
  }
  return graph;
}

}  // namespace mcdrop
