#pragma once

#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <utility>
#include <vector>

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/ops/transposed_convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

struct PlanOptions {
  /// Norms, activations and concatenations are left to their readers, and linear maps are merged.
  bool fuse = false;
  /// Dropped channels are neither computed nor read. The whole batch must take one draw, and there is no gradient.
  bool skip = false;
  /// A run may take the passes' convolutions in 8 bits. The weights must not change while the plan lives.
  bool round = false;
};

/// Layers state the maths; this decides how it runs. The last step is the result, and it is plain.
template <class T, class B>
class Plan {
 public:
  struct Step {
    Decisions decisions{};
    bool varies = false;    ///< It depends on a mask. The other steps run once for all passes.
    bool fixed = true;      ///< It depends neither on a mask nor on the graph's input.
    unsigned view = 0;      ///< The kinds of `View` that its result may be.
    unsigned refused = 0;   ///< The kinds that some reader, directly or through other views, cannot take.
    Index last_reader = 0;  ///< After that step its buffer is free, unless it is `shared`.
    bool shared = false;    ///< It is computed once and read by every pass.
  };

  Plan(const Var<T, B>& output, const PlanOptions& options) : options_(options) {
    Graph<T, B> merged;
    const Var<T, B> source = options.fuse ? merge_linear_maps(output, merged) : output;
    make_plain(rewrite(source, graph_, [&](Node<T, B> node, Index) { return add(std::move(node)); }));
    steps_.back().refused = View::any;
    readers_ = count_readers(Var<T, B>(graph_, size() - 1));
    for (Index reader = size() - 1; reader >= 0; --reader) look_back(reader);
  }

  Index size() const { return graph_.size(); }
  const Node<T, B>& node(Index i) const { return graph_[i]; }
  const Step& step(Index i) const { return steps_[i]; }

  /// The multiply-adds of one pass that may run in 8 bits, before any are skipped.
  double rounded_products() const { return rounded_products_; }

  /// A line for each op, with its inputs, its shape and what was decided for it.
  friend std::ostream& operator<<(std::ostream& out, const Plan& plan) {
    for (Index i = 0; i < plan.size(); ++i) {
      if (!plan.node(i).op) continue;
      const Step& step = plan.step(i);
      out << '%' << i << " = " << plan.node(i).op->name();
      for (const Index input : plan.node(i).inputs) out << " %" << input;
      out << ' ' << plan.node(i).shape << (step.varies ? "" : " hoisted") << (step.view != 0 ? " view" : "")
          << (step.decisions.wanted_by ? " skipping" : "") << (step.decisions.rounded ? " 8-bit" : "") << '\n';
    }
    return out;
  }

 private:
  /// The kinds of view that a node cannot take as its input number i.
  unsigned refusals(const Node<T, B>& node, Index i) const {
    const Traits& traits = node.traits;
    const bool reads_views = options_.fuse && i < traits.view_inputs && (options_.skip || traits.gradient_reads_views);
    // Only the kernels that read the host's memory plane by plane know blank channels.
    const bool knows_blanks = std::same_as<typename B::Memory, Host> && node.shape.spatial_rank() > 0;
    const unsigned dropped = traits.adds == View::normalised && !knows_blanks ? View::sparse | View::scaled : 0;
    return reads_views ? traits.refuses | dropped : View::any;
  }

  /// Adds a node, after making plain the inputs that it cannot read as they are.
  Var<T, B> add(Node<T, B> node) {
    const Traits& traits = node.traits;
    Step step{.varies = traits.dropout.has_value(), .fixed = !traits.dropout && (node.op || node.data)};
    step.decisions.skips = options_.skip && traits.dropout && traits.dropout->whole_channels;
    unsigned inherited = 0;
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      Index& input = node.inputs[i];
      if ((steps_[input].view & refusals(node, i)) != 0) input = make_plain({graph_, input}).node();
      step.varies |= steps_[input].varies;
      step.fixed &= steps_[input].fixed;
      inherited |= steps_[input].view;
    }
    if (step.decisions.skips) {
      step.view = inherited | View::sparse | View::scaled;
    } else if (traits.returns_view) {
      step.decisions.fills = traits.adds == View::normalised && (inherited & View::sparse) != 0;
      step.view = (inherited & ~(step.decisions.fills ? View::sparse : 0U)) | traits.adds;
    } else if (traits.channelwise) {
      step.view = inherited & View::sparse;
    }
    if (options_.round && step.varies) consider_rounding(node, step.decisions);
    steps_.push_back(step);
    return graph_.add(std::move(node));
  }

  void consider_rounding(const Node<T, B>& node, Decisions& decisions) {
    if constexpr (Rounding<B>) {
      const auto* forward = node.template as<ops::Convolution>();
      const auto* transposed = node.template as<ops::TransposedConvolution>();
      if ((!forward && !transposed) || !steps_[node.inputs[1]].fixed) return;
      const Shape &x = graph_[node.inputs[0]].shape, &y = node.shape, &weight = graph_[node.inputs[1]].shape;
      if (!B::rounds(forward ? forward->window : transposed->window, x, y)) return;
      decisions.rounded = std::make_shared<Memo>();
      rounded_products_ += static_cast<double>(weight.size()) * static_cast<double>((forward ? y : x).plane_size());
    }
  }

  Var<T, B> make_plain(const Var<T, B>& x) {
    if (steps_[x.node()].view == 0) return x;
    const auto [copy, is_new] = plain_copies_.try_emplace(x.node(), size());
    if (is_new) {
      steps_.push_back({.varies = steps_[x.node()].varies, .fixed = steps_[x.node()].fixed});
      record(ops::Sum{}, x);
    }
    return {graph_, copy->second};
  }

  /// Tells a step's inputs what it wants of them. Its own readers have all had their turn.
  void look_back(Index reader) {
    const Node<T, B>& node = graph_[reader];
    Step& step = steps_[reader];
    Decisions& decided = step.decisions;
    if (options_.round && node.traits.dropout && !node.traits.dropout->whole_channels) {
      decided.defers = (step.refused & (steps_[node.inputs[0]].view | View::scaled | View::masked)) == 0;
    }
    const bool passes_view_on = node.traits.returns_view || decided.skips || decided.defers;
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      Step& input = steps_[node.inputs[i]];
      std::optional<DropoutSite> wanted_by;
      // An op that was promised a plain input gets every channel, whatever its readers want.
      if (i == 0 && input.varies && node.traits.channelwise && node.traits.view_inputs > 0) {
        wanted_by = decided.skips ? node.traits.dropout : decided.wanted_by;
      }
      if (input.last_reader == 0) {
        input.last_reader = reader;
        input.decisions.wanted_by = wanted_by;
      } else if (input.decisions.wanted_by != wanted_by) {
        input.decisions.wanted_by.reset();
      }
      input.shared |= step.varies && !input.varies;
      input.refused |= refusals(node, i) | (passes_view_on ? step.refused : 0);
      input.decisions.bounded |= (i == 0 && decided.rounded) || (passes_view_on && decided.bounded);
      if (i == 0 && options_.fuse && node.traits.statistics) input.decisions.statistics = node.traits.statistics;
      if (decided.skips && decided.statistics) input.decisions.statistics = decided.statistics;
    }
    if (node.traits.dropout && !node.traits.dropout->whole_channels && !decided.defers) offer_dropout(reader);
  }

  /// A convolution in 8 bits takes over a dropout that is its only reader, with what that one's readers want.
  void offer_dropout(Index dropout) {
    Decisions &own = steps_[dropout].decisions, &before = steps_[graph_[dropout].inputs[0]].decisions;
    if (!before.rounded || readers_[graph_[dropout].inputs[0]] != 1) return;
    own.absorbed = before.absorbed = graph_[dropout].traits.dropout;
    before.statistics = own.statistics;
    before.bounded = own.bounded;
  }

  PlanOptions options_;
  Graph<T, B> graph_;
  std::vector<Step> steps_;
  std::map<Index, Index> plain_copies_;
  std::vector<Index> readers_;
  double rounded_products_ = 0;
};

}  // namespace mcdrop
