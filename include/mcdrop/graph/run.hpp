#pragma once

#include <utility>

#include "mcdrop/graph/plan.hpp"

namespace mcdrop {

/// Runs a plan forwards, on one thread's workspace.
template <class T, class B>
class Run {
 public:
  Run(const Plan<T, B>& plan, Workspace<T, typename B::Memory>& workspace) : plan_(&plan), state_{&workspace} {
    state_.values.resize(plan.size());
  }

  /// Shares what `hoisted` has computed, for passes on another thread.
  Run(const Run& hoisted, Workspace<T, typename B::Memory>& workspace)
      : plan_(hoisted.plan_), state_(hoisted.state_), input_(hoisted.input_) {
    state_.workspace = &workspace;
  }

  /// Gives the graph's `input` its numbers, which lie in the back end's memory.
  void feed(const T* input) { input_ = borrowed(input); }

  /// The steps that no mask reaches.
  void hoist() { run_stage(false); }

  /// The other steps, after `hoist`. The result lasts until the next pass.
  const Value<T>& pass(const Draws& draws) {
    state_.draws = draws;
    run_stage(true);
    return result();
  }

  /// Every step, keeping all values for the gradients.
  const Value<T>& forward(const Draws& draws) {
    state_.draws = draws;
    for (Index i = 0; i < plan_->size(); ++i) run_step(i);
    return result();
  }

  const Value<T>& result() const { return state_.values.back(); }
  const Plan<T, B>& plan() const { return *plan_; }
  RunState<T, B>& state() { return state_; }

  Forward<T, B> context(Index i) {
    return {state_, plan_->node(i).inputs, plan_->node(i).shape, plan_->step(i).decisions};
  }

 private:
  void run_step(Index i) {
    const Node<T, B>& node = plan_->node(i);
    state_.values[i] = {};
    state_.values[i] =
        node.op ? node.op->forward(context(i)) : Value<T>::plain(node.shape, node.data ? node.data : input_);
  }

  void run_stage(bool varying) {
    for (Index i = 0; i < plan_->size(); ++i) {
      if (plan_->step(i).varies != varying) continue;
      run_step(i);
      for (const Index input : plan_->node(i).inputs) {
        const auto& step = plan_->step(input);
        if (step.last_reader == i && !step.shared) state_.values[input] = {};
      }
    }
  }

  const Plan<T, B>* plan_;
  RunState<T, B> state_;
  std::shared_ptr<T> input_;
};

}  // namespace mcdrop
