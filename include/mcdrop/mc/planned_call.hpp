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
  bool own_masks = false;  ///< Each example has masks of its own.

  /// Whether all rows have the same masks, so that channels can be skipped.
  bool takes_one_draw() const { return passes == 1 && !own_masks; }

  bool operator==(const BatchSize&) const = default;
};

/// All that a plan for prediction depends on, besides the network.
struct PlanRequest {
  Named<TensorType> inputs;  ///< For one example.
  Pass pass{};
  std::string output{};        ///< The output to compute. Empty means the first.
  std::string log_variance{};  ///< If set, this output's exponential is appended along the channels.
  bool closed_form = false;    ///< The last dropout is to be taken in closed form, if it can be.
  BatchSize batch{};

  bool operator==(const PlanRequest&) const = default;
};

/// A network's call on one example, with only the output that was asked for.
template <class T, class B>
struct TracedCall {
  std::shared_ptr<const Graph<T, B>> graph;  ///< The lowered graph.
  bool closed_form = false;  ///< The output holds the mean and then the variance over the last dropout, as channels.
  ClassScores classes;       ///< How `classify` is to read the output.
  Shape own_shape;           ///< The network's own output shape, without an appended variance.

  TracedCall(const auto& network, const PlanRequest& request, KeptWeights& kept) {
    Graph<T, B> whole;
    whole.set_examples(1);
    Vars<T, B> inputs;
    for (const auto& [name, type] : request.inputs) inputs.add(name, whole.input(name, type));
    const Vars<T, B> outputs = network(inputs, request.pass);
    if (outputs.size() == 0) fail<ArgumentError>("expected a network with an output");
    Var<T, B> output = request.output.empty() ? outputs.at(0) : outputs[request.output];
    own_shape = output.shape();
    if (own_shape.batch() != 1 || own_shape.rank() == 0) {
      fail<ShapeError>("expected an output whose first axis is the batch, got shape ", own_shape, " for one example");
    }
    if (!request.log_variance.empty()) {
      const Shape shape = own_shape.with_channels(own_shape.channels());
      const Var<T, B> noise = exp(outputs[request.log_variance]);
      const bool one_for_each = noise.shape().size() == shape.size();
      output = concatenate(reshape(output, shape), one_for_each ? reshape(noise, shape) : expand(noise, shape));
    }
    whole.output("output", output);
    classes = class_scores_of(whole);
    const Graph<T, B> lowered = lowered_for_prediction(prune(whole), kept);
    auto moments =
        request.closed_form && request.log_variance.empty() ? last_dropout_in_closed_form(lowered) : std::nullopt;
    closed_form = moments.has_value();
    graph = std::make_shared<Graph<T, B>>(with_row_kernels(moments ? *moments : lowered, kept));
  }

  /// The shape of one example's output.
  const Shape& output_shape() const { return graph->output().shape; }
  /// Whether any sampled mask reaches the output.
  bool varies() const { return graph->output().stage == Stage::pass; }
};

/// A traced call, planned for a size of batch. It never changes, so any number of threads may run it.
template <class T, class B>
struct PlannedCall : TracedCall<T, B> {
  PlanRequest request;
  Plan<T, B> plan;
  std::optional<Plan<T, B>> rounded;  ///< The same in 8 bits, for one example and one pass at a time.

  PlannedCall(const TracedCall<T, B>& traced, const PlanRequest& asked)
      : TracedCall<T, B>(traced), request(asked), plan(prediction_plan(stacked(), asked.batch.takes_one_draw())) {
    if constexpr (Rounding<B>) {
      if (request.batch == BatchSize{}) rounded = rounded_plan(plan);
    }
  }

 private:
  /// The graph for the batch. Under one draw, dropout on a tensor that the examples share, such as a weight, runs only
  /// once.
  Graph<T, B> stacked() const {
    const auto [examples, passes, own_masks] = request.batch;
    return stack(stack(*this->graph, examples, {.inputs = true, .masks = passes > 1 || own_masks}), passes,
                 {.masks = true});
  }
};

}  // namespace mcdrop
