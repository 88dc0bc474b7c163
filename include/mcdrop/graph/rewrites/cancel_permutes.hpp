#pragma once

// Permuting axes copies the tensor. A permutation that moves no element, or that undoes the previous one, is replaced
// by a reshape.

#include <algorithm>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/graph/rewrite.hpp"

namespace mcdrop {
namespace detail {

/// The size and stride of each loop that reads a tensor in this order of axes. Contiguous loops are merged, so two
/// permutations move the elements in the same way exactly when their loops are equal.
inline std::vector<std::pair<Index, Index>> loops_of(const Shape& from, const std::vector<Index>& order) {
  std::vector<std::pair<Index, Index>> loops;
  for (const Index axis : order) {
    const Index size = from[axis], stride = from.size_of(axis + 1, from.rank());
    if (size == 1) continue;
    if (loops.empty() || loops.back().second != size * stride) loops.emplace_back(1, 0);
    loops.back() = {loops.back().first * size, stride};
  }
  return loops;
}

}  // namespace detail

template <class T, class B>
Graph<T, B> cancel_permutes(const Graph<T, B>& graph) {
  return prune(rewrite(graph, [](Rewriting<T, B>& step) {
    const auto* second = step.node.template as<ops::Permute>();
    if (!second) return step.add();
    const auto loops = detail::loops_of(step.input(0).shape(), second->order);
    if (loops.size() < 2) return reshape(step.input(0), step.node.shape);
    const Node<T, B> earlier = step.target[before_reshaping(step.input(0)).node()];
    const auto* first = earlier.template as<ops::Permute>();
    if (!first) return step.add();
    std::vector<Index> back(first->order.size());
    for (Index axis = 0; axis < std::ssize(back); ++axis) back[first->order[axis]] = axis;
    if (detail::loops_of(earlier.shape, back) != loops) return step.add();
    return reshape(Var<T, B>(step.target, earlier.inputs[0]), step.node.shape);
  }));
}

}  // namespace mcdrop
