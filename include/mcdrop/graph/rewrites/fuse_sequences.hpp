#pragma once

// Attention and recurrent layers get kernels of their own, in place of being lowered. The graph is for one example.

#include "mcdrop/graph/ops/attention.hpp"
#include "mcdrop/graph/ops/rows/heads.hpp"
#include "mcdrop/graph/ops/rows/sweep.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace detail {

/// Records attention as ops::Heads, taking all leading axes as heads. The permutations that this adds usually cancel
/// against the network's own.
template <class T, class B>
Var<T, B> as_heads(const Rewriting<T, B>& step, const ops::Attention& attention) {
  using V = Var<T, B>;
  const Shape result = step.node.shape;
  const Index rank = result.rank(), heads = result.size_of(0, rank - 2), queries = result[rank - 2];
  const auto by_head = [&](const V& x, Index rows, Index columns) {
    return reshape(expand(x, result.with(rank - 2, rows).with(rank - 1, columns)), {1, heads, rows, columns});
  };
  const auto tokens_first = [&](const V& x, Index tokens) {
    return transpose(by_head(x, tokens, x.shape()[x.shape().rank() - 1]), 1, 2);
  };
  const Index keys = step.input(1).shape()[step.input(1).shape().rank() - 2];
  const V query = tokens_first(step.input(0), queries), key = tokens_first(step.input(1), keys),
          value = tokens_first(step.input(2), keys);
  const ops::Heads op{attention.scale, attention.site};
  if (step.node.inputs.size() == 3) return reshape(transpose(record(op, query, key, value), 1, 2), result);
  const Shape own = with_rank(step.input(3).shape(), rank);
  const Index rows = own[rank - 2];
  const V bias = own.size_of(0, rank - 2) > 1
                     ? by_head(step.input(3), rows, keys)
                     : expand(reshape(step.input(3), {1, 1, rows, own[rank - 1]}), {1, 1, rows, keys});
  return reshape(transpose(record(op, query, key, value, bias), 1, 2), result);
}

/// Records a recurrent layer as ops::Sweep. W_ih and W_hh are joined into one weight if they fit in cache, except in a
/// GRU, which needs the two products separately.
template <class T, class B>
Var<T, B> as_sweep(const Rewriting<T, B>& step, const ops::Recurrent& layer, KeptWeights& kept) {
  using V = Var<T, B>;
  const Node<T, B> shares = step.target[step.node.inputs[0]];
  const auto* linear = shares.template as<ops::Linear>();
  const auto of_shares = [&](Index i) { return V(step.target, shares.inputs[i]); };
  const auto is_fixed = [&](Index node) { return step.target[node].stage == Stage::weights; };
  V x = step.input(0), weight = step.input(2), bias = step.input(3);
  if (linear && !linear->inputs_first && layer.cell != Cell::gru &&
      std::ranges::all_of(std::span(shares.inputs).subspan(1), is_fixed) &&
      of_shares(1).shape().size() + weight.shape().size() <= 1 << 19) {
    x = of_shares(0), weight = concatenate(of_shares(1), weight);
    if (shares.inputs.size() > 2) bias = bias + of_shares(2);
  }
  return record(ops::Sweep{layer, kept.of(step.target[weight.node()], false)}, x, step.input(1), weight, bias);
}

}  // namespace detail

template <class T, RowKernels B>
Graph<T, B> fuse_sequences(const Graph<T, B>& graph, KeptWeights& kept) {
  return rewrite(graph, [&](Rewriting<T, B>& step) {
    if (const auto* attention = step.node.template as<ops::Attention>()) return detail::as_heads(step, *attention);
    const auto* layer = step.node.template as<ops::Recurrent>();
    if (!layer || step.node.inputs.size() > 4 ||
        std::max(step.input(2).stage(), step.input(3).stage()) != Stage::weights)
      return step.add();
    return detail::as_sweep(step, *layer, kept);
  });
}

}  // namespace mcdrop
