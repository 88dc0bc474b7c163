#pragma once

// A convolution computes only the channels that a later dropout keeps, if nothing else reads the others. At rate 0.5,
// with half its inputs skipped too, that leaves a quarter of its work.

#include <optional>
#include <vector>

#include "mcdrop/graph/ops/pass_convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

/// Run this after `make_views_plain`, since the copies that it adds read every channel.
template <class T, class B>
Graph<T, B> narrow_convolutions(const Graph<T, B>& graph) {
  // For each node, the dropout site whose kept channels are all that the node's readers use. It is filled from the
  // outputs backwards.
  std::vector<std::optional<DropoutSite>> wanted_by(graph.size());
  std::vector<bool> read(graph.size());
  for (const auto& [name, output] : graph.outputs()) read[output] = true;
  for (Index reader = graph.size() - 1; reader >= 0; --reader) {
    const Traits& traits = graph[reader].traits;
    const bool skips = traits.dropout && traits.dropout->whole_channels && traits.returns_view;
    for (Index i = 0; read[reader] && i < std::ssize(graph[reader].inputs); ++i) {
      const Index input = graph[reader].inputs[i];
      // An op that was promised a plain input gets every channel, whatever its own readers want.
      const bool passes_on = i == 0 && traits.channelwise && traits.view_inputs > 0;
      const auto site = !passes_on ? std::nullopt : skips ? traits.dropout : wanted_by[reader];
      wanted_by[input] = !read[input] || wanted_by[input] == site ? site : std::nullopt;
      read[input] = true;
    }
  }
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    auto convolution = ops::PassConvolution::of(step.node);
    if (convolution && wanted_by[step.original]) {
      convolution->wanted_by = wanted_by[step.original];
      step.node.become(*convolution);
    }
    return step.add();
  });
}

}  // namespace mcdrop
