#pragma once

// A norm needs its input's statistics, and a convolution in 8 bits its input's range. The op that writes those numbers
// is asked to note them on the way, which saves reading them again.

#include <vector>

#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

template <class T, class B>
Graph<T, B> request_summaries(const Graph<T, B>& graph) {
  std::vector<Summaries> wanted(graph.size());
  for (Index reader = graph.size() - 1; reader >= 0; --reader) {
    const Traits& traits = graph[reader].traits;
    if (!graph[reader].op) continue;
    Summaries& first = wanted[graph[reader].inputs[0]];
    if (traits.statistics) first.statistics = traits.statistics;
    first.ranges |= traits.ranges;
    if (!traits.returns_view) continue;
    // A view stores nothing, so its requests pass to its inputs. Statistics stay valid only through channel dropout.
    for (const Index input : graph[reader].inputs) wanted[input].ranges |= wanted[reader].ranges;
    const bool keeps_statistics = (traits.adds & ~(View::sparse | View::scaled)) == 0;
    if (keeps_statistics && wanted[reader].statistics) first.statistics = wanted[reader].statistics;
  }
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    step.node.summaries = wanted[step.original];
    return step.add();
  });
}

}  // namespace mcdrop
