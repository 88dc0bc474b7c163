#pragma once

// What follows from the weights alone is computed now, and becomes a leaf. The weights must not change afterwards.

#include <vector>

#include "mcdrop/graph/rewrites/make_views_plain.hpp"
#include "mcdrop/graph/run.hpp"

namespace mcdrop {

template <class T, class B>
Graph<T, B> fold_constants(const Graph<T, B>& graph) {
  const std::vector<Index> readers = count_readers(graph);
  std::vector<Index> places(graph.size(), -1);  // Each folded node's place among `folded`.
  Named<Index> folded;
  for (Index reader = 0; reader < graph.size(); ++reader) {
    if (readers[reader] == 0 || graph[reader].stage == Stage::weights) continue;
    for (const Index input : graph[reader].inputs) {
      if (graph[input].stage != Stage::weights || !graph[input].op || places[input] >= 0) continue;
      places[input] = folded.size();
      folded.add(std::to_string(input), input);
    }
  }
  if (folded.size() == 0) return graph;

  const Plan<T, B> plan(make_views_plain(graph.with_outputs(folded), false));
  Workspace<T, typename B::Memory> workspace;
  Run<T, B> run(plan, workspace);
  run.hoist();
  return prune(rewrite(graph, [&](Rewriting<T, B>& step) {
    const Index place = places[step.original];
    if (place >= 0)
      step.node = {.shape = step.node.shape, .element = step.node.element, .data = run.result(place).array()};
    return step.add();
  }));
}

}  // namespace mcdrop
