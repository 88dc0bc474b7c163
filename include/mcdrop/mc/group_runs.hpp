#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "mcdrop/graph/needed_rows.hpp"
#include "mcdrop/mc/planned_call.hpp"

namespace mcdrop {

/// The runs of one plan on one group of examples. What no mask reaches is computed once, and each worker then has a run
/// of its own for the passes.
template <class T, class B>
class GroupRuns {
 public:
  using Buffers = Workspace<T, typename B::Memory>;

  /// The first of the `buffers` is for what is hoisted, and each other for a worker. `inputs` lie in the back end's
  /// memory. With `may_round`, the passes may also take the plan whose convolutions are in 8 bits.
  GroupRuns(const PlannedCall<T, B>& planned, bool may_round, const std::vector<const T*>& inputs, const Draws& draws,
            std::span<Buffers> buffers, std::stop_token stop)
      : planned_(planned),
        draws_(draws),
        stop_(std::move(stop)),
        hoisted_(may_round ? *planned.rounded : planned.plan, buffers.front()) {
    hoisted_.feed(inputs);
    hoisted_.hoist();
    exact_.reserve(buffers.size()), rounded_.reserve(buffers.size());
    for (Buffers& own : buffers.subspan(1)) {
      RunState<T, B>& state = exact_.emplace_back(planned.plan, own, hoisted_).state();
      state.needed =
          exact_.size() > 1 ? exact_.front().state().needed : needed_rows(planned.plan.graph(), state.values);
      if (may_round) rounded_.emplace_back(*planned.rounded, own, hoisted_);
    }
  }

  const PlannedCall<T, B>& planned() const { return planned_; }
  int workers() const { return static_cast<int>(exact_.size()); }
  /// The numbers in one pass's outputs for the whole group.
  Index size() const { return planned_.request.batch.examples * planned_.output_shape().size(); }

  /// The outputs of as many passes from `first` on as the plan takes at once. They stay valid until the worker's next
  /// pass, and those of 8-bit convolutions are its own to change.
  T* pass(int worker, Index first, bool rounds_convolutions = false) {
    if (stop_.stop_requested()) fail<Cancelled>("the prediction was cancelled");
    Draws draws = draws_;
    draws.first = first;
    return (rounds_convolutions ? rounded_ : exact_)[worker].pass(draws).array().get();
  }

  /// The quantisation steps of the worker's last 8-bit pass: see `RunState::steps`.
  const std::vector<T>& steps(int worker) { return rounded_[worker].state().steps; }
  RunState<T, B>& state(int worker) { return exact_[worker].state(); }

  /// Makes linear layers round their deviation from these anchors. With null, they run in fp32.
  void use(Anchors<T>* anchors) {
    for (Run<T, B>& run : exact_) run.state().anchors = anchors;
  }

 private:
  const PlannedCall<T, B>& planned_;
  Draws draws_;
  std::stop_token stop_;
  Run<T, B> hoisted_;
  std::vector<Run<T, B>> exact_, rounded_;
};

}  // namespace mcdrop
