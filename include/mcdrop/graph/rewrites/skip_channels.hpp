#pragma once

// If the whole batch takes one draw, a dropped channel need not be read. A dropout of channels then just takes it off
// its value's list of live ones. The graph no longer has a gradient.

#include <vector>

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/norm.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace ops {

struct SkipChannels {
  static constexpr auto name = "skip_channels";
  DropoutSite site;

  Traits traits() const {
    return {.view_inputs = 1,
            .returns_view = true,
            .channelwise = true,
            .dropout = site,
            .refuses = View::masked,
            .adds = View::sparse | View::scaled};
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Mask mask = step.run.draws.mask(site, 0);
    Value<T> y = step.input(0).without([&](Index channel) { return !mask.keeps(channel); });
    for (auto& source : y.sources) source.gain *= T(site.gain());
    y.statistics = step.input(0).statistics;
    return y;
  }
};

}  // namespace ops

/// Turns channel dropout into ops::SkipChannels. It also lets norms read views, which is possible only without
/// gradients.
template <class T, class B>
Graph<T, B> skip_channels(const Graph<T, B>& graph) {
  std::vector<unsigned> kinds;
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    Node<T, B>& node = step.node;
    if (const auto* dropout = node.template as<ops::Dropout>(); dropout && dropout->site.whole_channels) {
      node.become(ops::SkipChannels{dropout->site});
    } else if (const auto* norm = node.template as<ops::Normalise>()) {
      const bool lacks_channels = (kinds[node.inputs[0]] & View::sparse) != 0;
      node.become(norm->reading_views(lacks_channels && B::reads_blank_channels && node.shape.spatial_rank() > 0));
    }
    kinds.push_back(view_kinds(node, kinds));
    return step.add();
  });
}

}  // namespace mcdrop
