#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

struct PlanOptions {
  /// Norms, activations and concatenations are left to their readers, and linear maps are merged.
  bool fuse = false;
  /// Dropped channels are neither computed nor read. The whole batch must take one draw, and there is no gradient.
  bool skip = false;
};

/// Layers state the maths; this decides how it runs. The last step is the result, and it is plain.
template <class T, class B>
class Plan {
 public:
  struct Step {
    Decisions decisions{};
    bool varies = false;    ///< It depends on a mask. The other steps run once for all passes.
    bool view = false;      ///< Its result may be a view.
    bool sparse = false;    ///< Its result may lack channels that are zero.
    Index last_reader = 0;  ///< After that step its buffer is free,
    bool shared = false;    ///< unless it is computed once and read by every pass.
  };

  Plan(const Var<T, B>& output, const PlanOptions& options) : options_(options) {
    Graph<T, B> merged;
    const Var<T, B> source = options.fuse ? merge_linear_maps(output, merged) : output;
    make_plain(rewrite(source, graph_, [&](Node<T, B> node, Index) { return add(std::move(node)); }));
    look_back();
  }

  Index size() const { return graph_.size(); }
  const Node<T, B>& node(Index i) const { return graph_[i]; }
  const Step& step(Index i) const { return steps_[i]; }

 private:
  /// Adds a node, after making plain the inputs that it cannot read as views.
  Var<T, B> add(Node<T, B> node) {
    const Traits& traits = node.traits;
    Step step{.varies = traits.dropout.has_value()};
    step.decisions.skips = options_.skip && traits.dropout && traits.dropout->whole_channels;
    step.sparse = step.decisions.skips;
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      Index& input = node.inputs[i];
      if (!options_.fuse || i >= traits.view_inputs) input = make_plain({graph_, input}).node();
      step.varies |= steps_[input].varies;
      step.sparse |= steps_[input].sparse && (traits.channelwise || traits.returns_view);
    }
    step.view = step.sparse || traits.returns_view;
    steps_.push_back(step);
    return graph_.add(std::move(node));
  }

  Var<T, B> make_plain(const Var<T, B>& x) {
    if (!steps_[x.node()].view) return x;
    const auto [copy, is_new] = plain_copies_.try_emplace(x.node(), size());
    if (is_new) {
      steps_.push_back({.varies = steps_[x.node()].varies});
      record(ops::Sum{}, x);
    }
    return {graph_, copy->second};
  }

  /// From the result backwards: tells each step what its readers want of it.
  void look_back() {
    for (Index reader = size() - 1; reader >= 0; --reader) {
      const Node<T, B>& node = graph_[reader];
      const Decisions& decided = steps_[reader].decisions;
      for (Index i = 0; i < std::ssize(node.inputs); ++i) {
        Step& input = steps_[node.inputs[i]];
        std::optional<DropoutSite> wanted_by;
        if (i == 0 && input.varies && node.traits.channelwise) {
          wanted_by = decided.skips ? node.traits.dropout : decided.wanted_by;
        }
        if (input.last_reader == 0) {
          input.last_reader = reader;
          input.decisions.wanted_by = wanted_by;
        } else if (input.decisions.wanted_by != wanted_by) {
          input.decisions.wanted_by.reset();
        }
        input.shared |= steps_[reader].varies && !input.varies;
        if (i == 0 && options_.fuse && node.traits.statistics) input.decisions.statistics = node.traits.statistics;
      }
    }
  }

  PlanOptions options_;
  Graph<T, B> graph_;
  std::vector<Step> steps_;
  std::map<Index, Index> plain_copies_;
};

}  // namespace mcdrop
