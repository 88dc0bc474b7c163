#pragma once

// The passes' convolutions run in 8 bits wherever the back end finds that faster. Their weights must not change.

#include <memory>

#include "mcdrop/graph/ops/pass_convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {

template <class T, Rounding B>
Graph<T, B> round_convolutions(const Graph<T, B>& graph) {
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    auto convolution = ops::PassConvolution::of(step.node);
    if (convolution && step.input(1).stage() == Stage::weights &&
        B::rounds(convolution->window, step.input(0).shape(), step.node.shape)) {
      convolution->rounded = std::make_shared<Memo>();
      step.node.become(*convolution);
    }
    return step.add();
  });
}

/// The multiply-adds of one pass that run in 8 bits, before any are skipped.
template <class T, class B>
double rounded_products(const Graph<T, B>& graph) {
  double products = 0;
  for (const Node<T, B>& node : graph) {
    const auto* convolution = node.template as<ops::PassConvolution>();
    if (!convolution || !convolution->rounded) continue;
    const Shape& positions = convolution->transposed ? graph[node.inputs[0]].shape : node.shape;
    products += static_cast<double>(graph[node.inputs[1]].shape.size()) * static_cast<double>(positions.plane_size());
  }
  return products;
}

}  // namespace mcdrop
