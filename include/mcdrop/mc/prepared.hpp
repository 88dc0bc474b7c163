#pragma once

// What a network keeps between predictions: its plans and its buffers.

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "mcdrop/mc/calibration.hpp"
#include "mcdrop/mc/planned_call.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// A network that keeps its plans, rounded weights and buffers from one prediction to the next. Several threads may use
/// it at once, and its copies share all that. `prepare` and `load_network` make one.
template <class T = float, class B = Cpu>
class PreparedNetwork {
 public:
  using Function = std::function<Vars<T, B>(const Vars<T, B>&, const Pass&)>;
  using Workspaces = std::vector<Workspace<T, typename B::Memory>>;
  using Call = std::shared_ptr<const PlannedCall<T, B>>;

  /// The tensors that `function` reads must not change while this lives.
  explicit PreparedNetwork(Function function) : state_(std::make_shared<State>(std::move(function))) {}

  /// As a layer of another network, it takes one input and gives its first output.
  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    return outputs({{Inputs<T>::unnamed, x}}, pass).at(0);
  }

  Vars<T, B> outputs(const Vars<T, B>& inputs, const Pass& pass) const { return state_->function(inputs, pass); }

  /// What `calibrate` has found for this copy, or null.
  const SharedCalibration& calibration() const { return calibration_; }
  void set_calibration(SharedCalibration calibration) { calibration_ = std::move(calibration); }

  /// The plan for a request, from a cache of the eight most recently used.
  Call planned(const PlanRequest& request) const {
    const std::scoped_lock lock(state_->mutex);
    return kept_or_new(request);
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
    std::list<Call> calls;  // The most recently used comes first.
    std::list<Workspaces> idle;
    KeptWeights weights;
  };

  Call kept_or_new(const PlanRequest& request) const {
    constexpr std::size_t most = 8;
    auto& calls = state_->calls;
    const auto found = std::ranges::find_if(calls, [&](const Call& kept) { return kept->request == request; });
    if (found != calls.end()) {
      calls.splice(calls.begin(), calls, found);
    } else {
      PlanRequest single = request;
      single.batch = {};
      // Only the plan for one example traces the network. Plans for batches reuse its graph.
      using Traced = TracedCall<T, B>;
      const Traced traced =
          request == single ? Traced(state_->function, request, state_->weights) : Traced(*kept_or_new(single));
      calls.push_front(std::make_shared<PlannedCall<T, B>>(traced, request));
    }
    if (calls.size() > most) calls.pop_back();
    return calls.front();
  }

  std::shared_ptr<State> state_;
  SharedCalibration calibration_;
};

/// The request for one example of these types, at the rates that the options choose.
template <class T, class B>
PlanRequest request_for(const PreparedNetwork<T, B>& net, const Named<TensorType>& example,
                        const PredictOptions& options) {
  PlanRequest request{
      example, {options.dropout, false, options.rates, options.rate_factor}, options.output, options.log_variance};
  if (options.rates.empty() && !options.last_layers) return request;
  const Index layers = net.planned(request)->graph->dropout_sites(), given = std::ssize(options.rates);
  const Index last = options.last_layers.value_or(layers);
  if (given > 0 && given != layers) {
    fail<ArgumentError>("expected a rate for each of ", layers, " dropout layers, got ", given);
  }
  if (last < 1 || last > layers) fail<ArgumentError>("expected the last 1 to ", layers, " dropout layers, got ", last);
  request.pass.rates.resize(std::max(given, layers - last));
  std::fill_n(request.pass.rates.begin(), layers - last, 0.0);
  return request;
}

namespace detail {

/// Prepares the network that `holder`, a raw or shared pointer, points to.
template <class Holder>
auto prepare_held(const Holder& holder) {
  using V = VarOf<std::remove_cvref_t<decltype(*holder)>>;
  return PreparedNetwork<typename V::Scalar, typename V::BackEnd>([holder](const Named<V>& inputs, const Pass& pass) {
    auto outputs = call_network(*holder, inputs, pass);
    if constexpr (std::same_as<decltype(outputs), V>) {
      return Named<V>{{"output", outputs}};
    } else {
      return outputs;
    }
  });
}

/// Returns a prepared network unchanged. Any other is wrapped without a copy, and must outlive the result.
template <Network Net>
auto prepared(const Net& net) {
  using Prepared = PreparedNetwork<ScalarOf<Net>, BackendOf<Net>>;
  if constexpr (std::derived_from<Net, Prepared>) {
    return Prepared(static_cast<const Prepared&>(net));
  } else {
    return prepare_held(&net);
  }
}

}  // namespace detail

/// Keeps a network's plans and buffers, for an application that predicts many times. It holds its own copy of the
/// network, which later training does not change.
template <Network Net>
PreparedNetwork<ScalarOf<Net>, BackendOf<Net>> prepare(Net net) {
  return detail::prepare_held(std::make_shared<const Net>(std::move(net)));
}

}  // namespace mcdrop
