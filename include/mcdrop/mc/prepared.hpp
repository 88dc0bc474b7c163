#pragma once

// What a network keeps between predictions: its plans and its buffers.

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/graph/closed_form.hpp"
#include "mcdrop/graph/run.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// All that a plan for prediction depends on, besides the network.
struct PlanRequest {
  Shape input;
  Pass pass{};
  bool one_draw = true;      ///< The whole batch takes the same masks, so that channels can be skipped.
  bool closed_form = false;  ///< The last dropout is to be taken in closed form, if it can be.

  bool operator==(const PlanRequest&) const = default;
};

/// A network's call on one shape, traced and planned. It never changes, so any number of threads may run it.
template <class T, class B>
struct PlannedCall {
  PlanRequest request;
  Plan<T, B> plan;
  Index dropout_layers;  ///< How many times the network calls dropout, at any rate.
  bool closed_form;      ///< The result holds the mean and then the variance over the last dropout, along the channels.
  bool keeps_examples_apart;  ///< In every tensor, the examples follow one another along the first axis.

  const Shape& output_shape() const { return plan.node(plan.size() - 1).shape; }
  /// Whether any sampled mask reaches the result.
  bool varies() const { return plan.step(plan.size() - 1).varies; }
};

/// A network that keeps its plans, rounded weights and buffers from one prediction to the next. Several threads may use
/// it at once, and its copies share all that. `prepare` and `load_network` make one.
template <class T = float, class B = Cpu>
class PreparedNetwork {
 public:
  using Function = std::function<Var<T, B>(const Var<T, B>&, const Pass&)>;
  using Workspaces = std::vector<Workspace<T, typename B::Memory>>;

  /// The tensors that `function` reads must not change while this lives.
  explicit PreparedNetwork(Function function) : state_(std::make_shared<State>(std::move(function))) {}

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const { return state_->function(x, pass); }

  /// One of the last few plans, or else a new one.
  std::shared_ptr<const PlannedCall<T, B>> planned(const PlanRequest& request) const {
    constexpr std::size_t most = 8;
    const std::scoped_lock lock(state_->mutex);
    auto& calls = state_->calls;
    const auto found = std::ranges::find_if(calls, [&](const auto& kept) { return kept->request == request; });
    found == calls.end() ? calls.push_front(plan(request)) : calls.splice(calls.begin(), calls, found);
    if (calls.size() > most) calls.pop_back();
    return calls.front();
  }

  /// Buffers for one prediction, which the network gets back when the last handle goes.
  std::shared_ptr<Workspaces> borrow_workspaces() const {
    auto taken = std::make_unique<std::list<Workspaces>>();
    const std::scoped_lock lock(state_->mutex);
    if (state_->idle.empty()) state_->idle.emplace_back();
    taken->splice(taken->end(), state_->idle, state_->idle.begin());
    Workspaces* workspaces = &taken->front();
    return {workspaces, [state = state_, node = std::shared_ptr(std::move(taken))](Workspaces*) {
              const std::scoped_lock relock(state->mutex);
              state->idle.splice(state->idle.begin(), *node);
            }};
  }

 private:
  struct State {
    explicit State(Function given) : function(std::move(given)) {}

    Function function;
    std::mutex mutex;
    std::list<std::shared_ptr<const PlannedCall<T, B>>> calls;  // The most recently used comes first.
    std::list<Workspaces> idle;
  };

  std::shared_ptr<const PlannedCall<T, B>> plan(const PlanRequest& request) const {
    const Index examples = request.input.batch();
    Graph<T, B> graph, merged;
    const Var<T, B> input = graph.input(request.input), output = trace(*this, input, request.pass);
    if (output.shape().batch() != examples || output.shape().rank() == 0) {
      fail<ShapeError>("expected an output for each of ", examples, " examples, got shape ", output.shape());
    }
    const std::vector<bool> from_input = dependants_of(input);
    bool apart = true;
    for (Index i = 0; i < graph.size(); ++i) {
      apart &= !from_input[i] || (graph[i].shape.batch() % examples == 0 && !graph[i].traits.moves_examples);
    }
    const auto moments =
        request.closed_form ? last_dropout_in_closed_form(merge_linear_maps(output, merged)) : std::nullopt;
    const bool skip = B::optimised && request.one_draw;
    return std::make_shared<PlannedCall<T, B>>(PlannedCall<T, B>{
        request,
        {moments.value_or(output), {.fuse = B::optimised, .skip = skip, .round = Rounding<B> && skip && examples == 1}},
        graph.dropout_sites(),
        moments.has_value(),
        apart});
  }

  std::shared_ptr<State> state_;
};

/// For an application that predicts again and again. It takes a network of its own, whose weights stay as they are.
template <Network Net>
PreparedNetwork<ScalarOf<Net>, BackendOf<Net>> prepare(Net net) {
  return PreparedNetwork<ScalarOf<Net>, BackendOf<Net>>(
      [own = std::make_shared<const Net>(std::move(net))](const VarOf<Net>& x, const Pass& pass) {
        return call(*own, x, pass);
      });
}

namespace detail {

/// A prepared network as it is. Any other is prepared for as long as the result lives.
template <Network Net>
auto prepared(const Net& net) {
  using Prepared = PreparedNetwork<ScalarOf<Net>, BackendOf<Net>>;
  if constexpr (std::derived_from<Net, Prepared>) {
    return Prepared(static_cast<const Prepared&>(net));
  } else {
    return Prepared([&net](const VarOf<Net>& x, const Pass& pass) { return call(net, x, pass); });
  }
}

}  // namespace detail

}  // namespace mcdrop
