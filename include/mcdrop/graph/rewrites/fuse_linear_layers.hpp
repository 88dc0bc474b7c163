#pragma once

// Linear layers with fixed weights get the row kernel, which also applies the activation after them. The dropout, the
// residual sum and the layer norm after one become a single sweep. The graph must already be lowered.

#include <cmath>
#include <optional>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/layer_norm.hpp"
#include "mcdrop/graph/ops/rows/dense.hpp"
#include "mcdrop/graph/ops/rows/residual.hpp"
#include "mcdrop/graph/ops/transposed_convolution.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace detail {

template <class T, class B>
class LinearFusion {
  using V = Var<T, B>;

 public:
  LinearFusion(const Graph<T, B>& graph, KeptWeights& kept)
      : graph_(graph), readers_(count_readers(graph)), kept_(kept) {}

  V operator()(Rewriting<T, B>& step) const {
    for (const auto fuse :
         {&LinearFusion::dense, &LinearFusion::activated, &LinearFusion::summed, &LinearFusion::normalised}) {
      if (const std::optional<V> fused = (this->*fuse)(step)) return *fused;
    }
    return step.add();
  }

 private:
  std::optional<V> dense(const Rewriting<T, B>& step) const {
    const Node<T, B>& node = step.node;
    const bool inputs_first = node.template as<ops::TransposedConvolution>() != nullptr;
    if (!(inputs_first || node.template as<ops::Convolution>()) || node.shape.rank() != 2 ||
        step.input(1).stage() != Stage::weights)
      return {};
    const ops::Dense op{inputs_first, kept_.of(step.target[node.inputs[1]], inputs_first)};
    if (node.inputs.size() == 2) return record(op, step.input(0), step.input(1));
    return step.input(2).stage() == Stage::weights
               ? std::optional(record(op, step.input(0), step.input(1), step.input(2)))
               : std::nullopt;
  }

  std::optional<V> activated(const Rewriting<T, B>& step) const {
    const auto* smooth = step.node.template as<ops::Activate>();
    const auto* bend = step.node.template as<ops::LeakyRelu>();
    if (!(smooth || (bend && bend->slope == 0)) || !is_only_reader(step, 0)) return {};
    Node<T, B> product = step.target[before_reshaping(step.input(0)).node()];
    const auto* op = product.template as<ops::Dense>();
    if (!op || op->activation) return {};
    const elementwise::Unary f = smooth ? smooth->f : elementwise::Unary{elementwise::Unary::clamp, 0, HUGE_VAL};
    product.become(ops::Dense{op->inputs_first, op->forms, f}, product.op->shape_rule);
    return reshape(step.target.add(std::move(product)), step.node.shape);
  }

  std::optional<V> summed(const Rewriting<T, B>& step) const {
    if (!step.node.template as<ops::Sum>() || step.node.inputs.size() != 2 || step.node.shape.rank() < 2) return {};
    const Index preferred = step.target[step.node.inputs[0]].template as<ops::Dropout>() ? 0 : 1;
    for (const Index term : {preferred, 1 - preferred}) {
      const Node<T, B> node = step.target[step.node.inputs[term]];
      const auto* dropout = node.template as<ops::Dropout>();
      const bool drops = dropout && !dropout->site.whole_channels && is_only_reader(step, term);
      const V x = drops ? V(step.target, node.inputs[0]) : step.input(term), product = before_reshaping(x);
      if (!step.target[product.node()].template as<ops::Dense>() ||
          product.shape()[1] != x.shape()[x.shape().rank() - 1])
        continue;
      return record(ops::Residual{drops ? std::optional(dropout->site) : std::nullopt}, x, step.input(1 - term));
    }
    return {};
  }

  std::optional<V> normalised(const Rewriting<T, B>& step) const {
    const auto* norm = step.node.template as<ops::LayerNorm>();
    if (!norm || !is_only_reader(step, 0)) return {};
    const Node<T, B> sum = step.target[step.node.inputs[0]];
    const auto* residual = sum.template as<ops::Residual>();
    if (!residual || residual->epsilon) return {};
    const ops::Residual op{residual->site, norm->epsilon};
    const V x(step.target, sum.inputs[0]), other(step.target, sum.inputs[1]);
    return step.node.inputs.size() == 1 ? record(op, x, other) : record(op, x, other, step.input(1), step.input(2));
  }

  /// Whether this node is the only reader of input i, looking through reshapes.
  bool is_only_reader(const Rewriting<T, B>& step, Index i) const {
    Index input = graph_[step.original].inputs[i];
    while (readers_[input] == 1 && graph_[input].template as<ops::Reshape>()) input = graph_[input].inputs[0];
    return readers_[input] == 1;
  }

  const Graph<T, B>& graph_;
  std::vector<Index> readers_;
  KeptWeights& kept_;
};

}  // namespace detail

template <class T, RowKernels B>
Graph<T, B> fuse_linear_layers(const Graph<T, B>& graph, KeptWeights& kept) {
  return prune(rewrite(graph, detail::LinearFusion<T, B>(graph, kept)));
}

}  // namespace mcdrop
