#pragma once

// In 8 bits, a dropout of elements needs no sweep over memory of its own. Its readers apply the mask as they read, if
// they all can. Otherwise a convolution before it applies the mask as it writes.

#include <vector>

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/pass_convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace ops {

/// A dropout of elements that is left pending on a view.
struct PendingDropout {
  static constexpr auto name = "pending_dropout";
  static constexpr unsigned kinds = View::scaled | View::masked;
  DropoutSite site;

  Traits traits() const {
    Traits traits = Dropout{site}.traits();
    traits.returns_view = true, traits.adds = kinds;
    return traits;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Value<T> y{step.shape, step.input(0).sources};
    for (auto& source : y.sources) {
      source.gain *= T(site.gain());
      source.mask = {site, step.run.draws, source.offset};
    }
    return y;
  }
};

}  // namespace ops

/// Run this after `make_views_plain`. It adds no copy.
template <class T, Rounding B>
Graph<T, B> fuse_dropout(const Graph<T, B>& graph) {
  const std::vector<Index> readers = count_readers(graph);
  const std::vector<unsigned> kinds = view_kinds(graph);
  const auto drops_elements = [&](Index i) {
    return graph[i].template as<ops::Dropout>() && !graph[i].traits.dropout->whole_channels;
  };
  // For each node, the kinds of view that some reader cannot take, directly or through other views.
  std::vector<unsigned> refused(graph.size());
  std::vector<bool> pending(graph.size());
  for (const auto& [name, output] : graph.outputs()) refused[output] = View::any;
  for (Index reader = graph.size() - 1; reader >= 0; --reader) {
    const Node<T, B>& node = graph[reader];
    pending[reader] =
        drops_elements(reader) && (refused[reader] & (kinds[node.inputs[0]] | ops::PendingDropout::kinds)) == 0;
    const unsigned handed_on = node.traits.returns_view || pending[reader] ? refused[reader] : 0;
    for (Index i = 0; readers[reader] > 0 && i < std::ssize(node.inputs); ++i) {
      refused[node.inputs[i]] |= refused_views(node.traits, i) | handed_on;
    }
  }
  return prune(rewrite(graph, [&](Rewriting<T, B>& step) {
    if (!drops_elements(step.original)) return step.add();
    const DropoutSite site = *step.node.traits.dropout;
    auto before = ops::PassConvolution::of(step.target[step.node.inputs[0]]);
    if (pending[step.original]) {
      step.node.become(ops::PendingDropout{site});
    } else if (before && before->rounded && !before->dropout && readers[graph[step.original].inputs[0]] == 1) {
      before->dropout = site;
      step.node = Node<T, B>(step.target[step.node.inputs[0]]);
      step.node.become(*before);
    }
    return step.add();
  }));
}

}  // namespace mcdrop
