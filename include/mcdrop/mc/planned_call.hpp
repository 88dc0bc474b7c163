#pragma once

// From a network to the plans of a prediction.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/inputs.hpp"
#include "mcdrop/graph/planner.hpp"
#include "mcdrop/graph/rewrites/closed_form.hpp"
#include "mcdrop/graph/rewrites/stack.hpp"
#include "mcdrop/mc/class_scores.hpp"

namespace mcdrop {

/// What one run of a plan takes at once. Its rows are the examples of one pass, and then those of the next.
struct BatchSize {
  Index examples = 1, passes = 1;

  bool operator==(const BatchSize&) const = default;
};

/// All that a plan for prediction depends on, besides the network.
struct PlanRequest {
  Named<TensorType> inputs;  ///< For one example.
  Pass pass{};
  std::vector<std::string> outputs{};  ///< Those to compute. An empty name, or no name at all, stands for the first.
  bool closed_form = false;            ///< The last dropout is to be taken in closed form, if it can be.
  BatchSize batch{};

  bool operator==(const PlanRequest&) const = default;
};

/// A network's call on one example, with only the outputs that were asked for.
template <class T, class B>
struct TracedCall {
  std::shared_ptr<const Graph<T, B>> graph;  ///< It is lowered.
  bool closed_form = false;  ///< The output holds the mean and then the variance over the last dropout, as channels.
  ClassScores classes;       ///< What the output would be as the scores of classes.

  TracedCall(const auto& network, const PlanRequest& request) {
    Graph<T, B> whole;
    whole.set_examples(1);
    Vars<T, B> inputs;
    for (const auto& [name, type] : request.inputs) inputs.add(name, whole.input(name, type));
    const Vars<T, B> outputs = network(inputs, request.pass);
    if (outputs.size() == 0) fail<ArgumentError>("expected a network with an output");
    for (const std::string& name : request.outputs.empty() ? std::vector<std::string>(1) : request.outputs) {
      const Var<T, B>& output = name.empty() ? outputs.at(0) : outputs[name];
      if (output.shape().batch() != 1 || output.shape().rank() == 0) {
        fail<ShapeError>("expected an output whose first axis is the batch, got shape ", output.shape(),
                         " for one example");
      }
      whole.output(name.empty() ? outputs.name(0) : name, output);
    }
    classes = class_scores_of(whole);
    Graph<T, B> lowered = lower(prune(whole), true);
    auto moments =
        request.closed_form && whole.outputs().size() == 1 ? last_dropout_in_closed_form(lowered) : std::nullopt;
    closed_form = moments.has_value();
    graph = std::make_shared<Graph<T, B>>(std::move(moments ? *moments : lowered));
  }

  /// The shape of one example's output.
  const Shape& output_shape(Index output = 0) const { return graph->output(output).shape; }

  /// Whether any sampled mask reaches an output.
  bool varies() const {
    return std::ranges::any_of(graph->outputs(),
                               [&](const auto& output) { return (*graph)[output.item].stage == Stage::pass; });
  }
};

/// A traced call, planned for a size of batch. It never changes, so any number of threads may run it.
template <class T, class B>
struct PlannedCall : TracedCall<T, B> {
  PlanRequest request;
  Plan<T, B> plan;
  std::optional<Plan<T, B>> rounded;  ///< The same in 8 bits, for one example and one pass at a time.

  PlannedCall(const TracedCall<T, B>& traced, const PlanRequest& asked)
      : TracedCall<T, B>(traced), request(asked), plan(prediction_plan(stacked(), asked.batch.passes == 1)) {
    if constexpr (Rounding<B>) {
      if (request.batch == BatchSize{}) rounded = rounded_plan(plan);
    }
  }

 private:
  /// Under one draw, a dropout of what the examples share, such as a weight, is shared too.
  Graph<T, B> stacked() const {
    const auto [examples, passes] = request.batch;
    return stack(stack(*this->graph, examples, {.inputs = true, .masks = passes > 1}), passes, {.masks = true});
  }
};

}  // namespace mcdrop
