#pragma once

// Layers state the maths. These lists of rewrites decide how it runs.

#include <utility>

#include "mcdrop/graph/plan.hpp"
#include "mcdrop/graph/rewrites/cancel_permutes.hpp"
#include "mcdrop/graph/rewrites/fold_constants.hpp"
#include "mcdrop/graph/rewrites/fuse_dropout.hpp"
#include "mcdrop/graph/rewrites/fuse_linear_layers.hpp"
#include "mcdrop/graph/rewrites/fuse_sequences.hpp"
#include "mcdrop/graph/rewrites/lower.hpp"
#include "mcdrop/graph/rewrites/make_views_plain.hpp"
#include "mcdrop/graph/rewrites/merge_linear_maps.hpp"
#include "mcdrop/graph/rewrites/narrow_convolutions.hpp"
#include "mcdrop/graph/rewrites/request_summaries.hpp"
#include "mcdrop/graph/rewrites/round_convolutions.hpp"
#include "mcdrop/graph/rewrites/skip_channels.hpp"
#include "mcdrop/graph/rewrites/skip_inputs.hpp"

namespace mcdrop {

/// A plan for one result that has a gradient, and whose examples may each take a draw of their own.
/// Without `fuse` it runs op by op, as it was written.
template <class T, class B>
Plan<T, B> training_plan(const Var<T, B>& result, bool fuse = B::optimised) {
  Graph<T, B> graph = lower(result.graph().with_outputs({{"result", result.node()}}));
  if (!fuse) return Plan<T, B>(make_views_plain(graph, false));
  graph = merge_linear_maps(graph);
  graph = make_views_plain(graph);
  return Plan<T, B>(request_summaries(graph));
}

/// The first rewrites for a prediction, on the graph for one example. Afterwards its linear layers are convolutions,
/// which is the form that closed_form.hpp understands.
template <class T, class B>
Graph<T, B> lowered_for_prediction(Graph<T, B> graph, KeptWeights& kept) {
  if constexpr (RowKernels<B>) graph = cancel_permutes(fuse_sequences(graph, kept));
  return lower(std::move(graph), true);
}

/// The last rewrites on the graph for one example, before `stack` makes a batch of it.
template <class T, class B>
Graph<T, B> with_row_kernels(const Graph<T, B>& graph, KeptWeights& kept) {
  if constexpr (RowKernels<B>) return fuse_linear_layers(merge_linear_maps(graph), kept);
  return graph;
}

/// A plan for prediction with fixed weights, from a lowered graph. With `one_draw` the whole batch takes the same masks
/// in each run, so that dropped channels can be skipped.
template <class T, class B>
Plan<T, B> prediction_plan(Graph<T, B> graph, bool one_draw, bool fuse = B::optimised) {
  if (!fuse) return Plan<T, B>(make_views_plain(graph, false));
  graph = merge_linear_maps(graph);
  graph = fold_constants(graph);
  if constexpr (RowKernels<B>) {
    if (one_draw) graph = skip_inputs(graph);
  }
  if (one_draw) graph = skip_channels(graph);
  graph = make_views_plain(graph);
  if (one_draw) graph = narrow_convolutions(graph);
  return Plan<T, B>(request_summaries(graph));
}

/// The same plan with its passes in 8 bits. It hoists the same nodes, so one hoisting can serve both.
template <class T, Rounding B>
Plan<T, B> rounded_plan(const Plan<T, B>& exact) {
  Graph<T, B> graph = round_convolutions(exact.graph());
  graph = fuse_dropout(graph);
  return Plan<T, B>(request_summaries(graph));
}

}  // namespace mcdrop
