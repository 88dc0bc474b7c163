#pragma once

// How a prediction's work is cut up, and where it may use 8 bits. Both follow from the plan for one example.

#include <algorithm>
#include <vector>

#include "mcdrop/mc/options.hpp"
#include "mcdrop/mc/planned_call.hpp"

namespace mcdrop {

/// What a prediction tries in 8 bits: nothing, its convolutions, or its linear layers' deviations from the first pass.
enum class Rounds { nothing, convolutions, deviations };

namespace detail {

/// The weight of a linear or a recurrent layer that has the row kernel, or null.
template <class T, class B>
const Shape* row_weight(const Graph<T, B>& graph, const Node<T, B>& node) {
  if (node.template as<ops::Dense>()) return &graph[node.inputs[1]].shape;
  return node.template as<ops::Sweep>() ? &graph[node.inputs[2]].shape : nullptr;
}

/// The multiply-adds of a convolution, a linear layer or a recurrent one.
template <class T, class B>
double products_of(const Graph<T, B>& graph, const Node<T, B>& node) {
  if (const Shape* weight = row_weight(graph, node)) {
    return static_cast<double>(weight->size()) * static_cast<double>(node.shape.size_of(0, node.shape.rank() - 1));
  }
  if (!node.template as<ops::Convolution>() && !node.template as<ops::TransposedConvolution>()) return 0;
  return static_cast<double>(graph[node.inputs[1]].shape.example_size()) * static_cast<double>(node.shape.size());
}

}  // namespace detail

/// Chooses what to try in 8 bits. The choice ignores the number of examples, so that a result does not depend on its
/// batch.
template <class T, class B>
Rounds what_to_round(const PlannedCall<T, B>& single, const PredictOptions& options) {
  if (options.precision != Precision::automatic && options.precision != Precision::fp32) {
    fail<ArgumentError>("expected the precision auto or fp32, got ", name_of(options.precision));
  }
  if (options.precision == Precision::fp32) return Rounds::nothing;
  const double in_convolutions = single.rounded ? rounded_products(single.rounded->graph()) : 0;
  if constexpr (RowKernels<B>) {
    const Graph<T, B>& graph = single.plan.graph();
    double in_rows = 0, hoisted = 0;
    for (const Node<T, B>& node : graph) {
      const Shape* weight = detail::row_weight(graph, node);
      const auto* dense = node.template as<ops::Dense>();
      const Index inputs = dense && dense->inputs_first ? 0 : 1;
      if (node.stage != Stage::pass) hoisted += detail::products_of(graph, node);
      if (node.stage == Stage::pass && weight && B::rounds_rows((*weight)[inputs], (*weight)[1 - inputs]))
        in_rows += detail::products_of(graph, node);
    }
    // Two passes run in fp32, and what is hoisted may run twice.
    const bool pays = options.passes >= 8 && in_rows >= 6e4 && hoisted <= 2 * in_rows;
    if (pays && in_rows > in_convolutions) return Rounds::deviations;
  }
  // The check costs about as much as three passes in 8 bits, and smaller networks gain more from sharing a batch.
  return options.passes >= 4 && in_convolutions >= 5e7 ? Rounds::convolutions : Rounds::nothing;
}

/// How many examples form a group, and how many of `passes` each of `workers` runs at once.
///
/// The examples of a group share a pass's weights. Where they are few and small, and no channels can be skipped or a
/// GPU would stand mostly idle, a run takes several passes.
template <class T, class B>
BatchSize batch_for(const PlannedCall<T, B>& single, Index examples, Index passes, int workers, bool own_masks) {
  const Graph<T, B>& graph = single.plan.graph();
  Index largest = 1, varying = 0, varying_nodes = 0, wanted = 1;
  bool skips = false;
  for (const Node<T, B>& node : graph) {
    if (!node.op || node.stage == Stage::weights) continue;
    largest = std::max(largest, node.shape.size());
    if (node.stage == Stage::pass) varying += node.shape.size(), ++varying_nodes;
    skips |= node.template as<ops::SkipChannels>() && node.shape.plane_size() > 1;
    // A large weight is read from main memory, which pays only over many rows. A recurrent one stays in cache.
    const Shape* weight = detail::row_weight(graph, node);
    if (weight && node.template as<ops::Sweep>()) wanted = std::max(wanted, divide_up(48, node.shape.batch()));
    if (weight && weight->size() > 1 << 17)
      wanted = std::max(wanted, divide_up(400, node.shape.size_of(0, node.shape.rank() - 1)));
  }
  // A device that one pass would leave mostly idle gains more from a batch of passes than from skipping.
  skips = skips && varying / varying_nodes >= divide_up(B::filling_elements(), examples);
  const Index rows =
      std::max({B::batch_elements(skips) / largest, std::min(wanted, B::batch_elements(true) / largest), Index{1}});
  BatchSize batch{skips && own_masks ? 1 : divide_up(examples, divide_up(examples, rows))};
  if (skips || varying == 0) return batch;
  // All runs take the same number of passes, so the last ones may compute passes that nobody asked for. Look for a
  // slightly larger number of runs that wastes fewer.
  const Index fewest = divide_up(passes, workers * (rows / batch.examples));
  const auto taken = [=](Index runs) { return round_up(passes, workers * runs); };
  Index runs = fewest;
  for (Index more = fewest + 1; more <= fewest + divide_up(fewest, 2) && more <= fewest + 8; ++more) {
    if (taken(more) < taken(runs)) runs = more;
  }
  batch.passes = divide_up(passes, workers * runs);
  return batch;
}

}  // namespace mcdrop
