#pragma once

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "mcdrop/graph/run.hpp"

namespace mcdrop {

/// The gradient of each parameter, as a plain value, by the address of the parameter's data.
template <class T>
using Gradients = std::map<const T*, Value<T>>;

/// Reverse-mode differentiation of a run's scalar result, after `forward`. It frees the run's values as it goes.
template <class T, class B>
Gradients<T> backward(Run<T, B>& run) {
  const Graph<T, B>& graph = run.graph();
  auto& workspace = *run.state().workspace;
  if (run.result().shape.size() != 1) fail<ShapeError>("expected a scalar loss, got shape ", run.result().shape);

  std::vector<Value<T>> gradients(graph.size());
  const auto seed = workspace.output(run.result().shape);
  const T one = 1;
  B::Memory::upload(&one, seed.data(), 1);
  gradients[graph.outputs().at(0)] = seed.value();

  const auto accumulate = [&](Value<T>& total, const Value<T>& term) {
    const bool first = total.sources.empty();
    if (first && term.is_plain()) {
      total = term;
      return;
    }
    const std::array terms{term, total};
    const auto sum = workspace.output(term.shape);
    B::sum(std::span<const Value<T>>(terms).first(first ? 1 : 2), sum);
    total = sum.value();
  };

  Gradients<T> result;
  for (Index i = graph.size() - 1; i >= 0; --i) {
    const Node<T, B>& node = graph[i];
    const Value<T> output = std::move(run.state().values[i]), gradient = std::move(gradients[i]);
    if (!node.differentiable || gradient.sources.empty()) continue;
    if (!node.op) {
      result[node.data.get()] = gradient;
      continue;
    }
    const auto needs = [&](Index k) { return k < std::ssize(node.inputs) && graph[node.inputs[k]].differentiable; };
    const auto pass_back = [&](Index k, const Value<T>& term) {
      if (needs(k)) accumulate(gradients[node.inputs[k]], term);
    };
    node.op->backward({run.context(i), output, gradient, needs, pass_back});
  }
  return result;
}

}  // namespace mcdrop
