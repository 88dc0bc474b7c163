#pragma once

// If several examples take one draw, a linear layer after a dropout reads only the inputs that the mask keeps, and the
// dropout is never written out. No such plan rounds deviations, for which the examples' masks are kept apart.

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/rows/dense.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

template <class T, RowKernels B>
Graph<T, B> skip_inputs(const Graph<T, B>& graph) {
  // Listing the kept inputs must pay over the rows, and a layer with few outputs has a kernel that reads whole rows.
  constexpr Index least_rows = 8, least_outputs = 8;
  return prune(rewrite(graph, [&](Rewriting<T, B>& step) {
    Node<T, B>& node = step.node;
    const auto* dense = node.template as<ops::Dense>();
    if (!dense || node.shape.batch() < least_rows || node.shape.channels() < least_outputs) return step.add();
    const Node<T, B>& input = step.target[node.inputs[0]];
    if (const auto* dropout = input.template as<ops::Dropout>()) {
      node.inputs[0] = input.inputs[0];
      node.become(ops::Dense{dense->inputs_first, dense->forms, dense->activation, dropout->site}, node.op->shape_rule);
    }
    return step.add();
  }));
}

}  // namespace mcdrop
