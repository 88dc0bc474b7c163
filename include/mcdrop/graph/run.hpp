#pragma once

#include <utility>
#include <vector>

#include "mcdrop/graph/plan.hpp"

namespace mcdrop {

/// Runs a plan forwards, on one thread's workspace.
template <class T, class B>
class Run {
 public:
  using Buffers = Workspace<T, typename B::Memory>;

  Run(const Plan<T, B>& plan, Buffers& workspace) : plan_(&plan), state_{&workspace} {
    state_.values.resize(graph().size());
  }

  /// Shares what `hoisted` has computed, for passes on another thread. The two plans must hoist the same nodes.
  Run(const Plan<T, B>& plan, Buffers& workspace, const Run& hoisted) : Run(plan, workspace) {
    for (Index i = 0, theirs = 0; i < graph().size(); ++i) {
      if (plan.varies(graph()[i])) continue;
      while (plan.varies(hoisted.graph()[theirs])) ++theirs;
      state_.values[i] = hoisted.state_.values[theirs++];
    }
  }

  /// Sets the arrays of the graph's inputs, which lie in the back end's memory.
  void feed(std::vector<const T*> inputs) { inputs_ = std::move(inputs); }

  /// Runs the nodes that no mask reaches.
  void hoist() { run_stage(false); }

  /// Runs the other nodes, after `hoist`. The results last until the next pass.
  const Value<T>& pass(const Draws& draws) {
    state_.draws = draws;
    state_.steps.clear();
    state_.next_anchor = 0;
    run_stage(true);
    return result();
  }

  /// Runs every node, keeping all values for the gradients.
  const Value<T>& forward(const Draws& draws) {
    state_.draws = draws;
    for (Index i = 0; i < graph().size(); ++i) run_node(i);
    return result();
  }

  const Value<T>& result(Index output = 0) const { return state_.values[graph().outputs().at(output)]; }
  const Graph<T, B>& graph() const { return plan_->graph(); }
  RunState<T, B>& state() { return state_; }

  Forward<T, B> context(Index i) { return {state_, graph()[i].inputs, graph()[i].shape, graph()[i].summaries, i}; }

 private:
  void run_node(Index i) {
    const Node<T, B>& node = graph()[i];
    state_.values[i] = {};  // Frees the previous pass's buffer, so that this pass can reuse it.
    state_.values[i] = node.op ? node.op->forward(context(i))
                               : Value<T>::plain(node.shape, node.data ? node.data : borrowed(inputs_.at(node.feed)));
  }

  void run_stage(bool varying) {
    for (Index i = 0; i < graph().size(); ++i) {
      if (plan_->varies(graph()[i]) != varying) continue;
      run_node(i);
      for (const Index done : plan_->last_read_by(i)) state_.values[done] = {};
    }
  }

  const Plan<T, B>* plan_;
  RunState<T, B> state_;
  std::vector<const T*> inputs_;
};

}  // namespace mcdrop
