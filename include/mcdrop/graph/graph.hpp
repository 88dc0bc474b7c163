#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/graph/op.hpp"

namespace mcdrop {

template <class T, class B>
struct Node {
  Shape shape;
  std::shared_ptr<const AnyOp<T, B>> op{};  ///< Null for a leaf.
  Traits traits{};
  std::vector<Index> inputs{};
  std::shared_ptr<T> data{};    ///< A leaf's array. It is null for the input, which each run supplies.
  bool differentiable = false;  ///< It is a parameter, or depends on one.

  template <class Op>
  const Op* as() const {
    const auto* holder = dynamic_cast<const OpHolder<Op, T, B>*>(op.get());
    return holder ? &holder->op : nullptr;
  }
};

template <class T, class B>
class Graph;

/// A handle to one result in a graph that is being traced. It has a shape, but no numbers yet.
template <class T = float, class B = Cpu>
class Var {
 public:
  using Scalar = T;
  using BackEnd = B;

  Var(Graph<T, B>& graph, Index node) : graph_(&graph), node_(node) {}

  Graph<T, B>& graph() const { return *graph_; }
  Index node() const { return node_; }
  Shape shape() const { return (*graph_)[node_].shape; }

  /// Leaves of the same graph: see Graph.
  Var constant(const Tensor<T>& tensor) const { return graph_->constant(tensor); }
  Var parameter(const TensorOn<T, B>& tensor) const { return graph_->parameter(tensor); }
  Var parameter(TensorOn<T, B>&&) const = delete;  // It would be gone before the graph runs.

 private:
  Graph<T, B>* graph_;
  Index node_;
};

template <class V>
concept Variable = std::same_as<V, Var<typename V::Scalar, typename V::BackEnd>>;

/// The record of one call of a network. Every node comes after its inputs.
template <class T, class B>
class Graph {
  static_assert(Backend<B, T>, "this back end does not compute with this scalar type");

 public:
  /// The network's input, whose numbers each run supplies.
  Var<T, B> input(const Shape& shape) { return add({.shape = shape}); }

  /// A copy of a host tensor.
  Var<T, B> constant(const Tensor<T>& tensor) {
    auto data = B::Memory::template allocate<T>(tensor.size());
    B::Memory::upload(tensor.data(), data.get(), tensor.size());
    return add({.shape = tensor.shape(), .data = std::move(data)});
  }

  /// A tensor that is read afresh at every run, and so must outlive the graph.
  Var<T, B> borrow(const TensorOn<T, B>& tensor) { return leaf(tensor, false); }

  /// A borrowed tensor that gets a gradient.
  Var<T, B> parameter(const TensorOn<T, B>& tensor) { return leaf(tensor, true); }

  Var<T, B> add(Node<T, B> node) {
    if (node.shape.size() == 0) fail<ShapeError>("expected a tensor with elements, got shape ", node.shape);
    for (const Index input : node.inputs) node.differentiable |= nodes_[input].differentiable;
    nodes_.push_back(std::move(node));
    return {*this, size() - 1};
  }

  Index next_dropout_site() { return dropout_sites_++; }
  Index dropout_sites() const { return dropout_sites_; }

  /// The number of examples in the network's input, or 0 if `trace` has not said.
  Index examples() const { return examples_; }
  void set_examples(Index examples) { examples_ = examples; }

  Index size() const { return std::ssize(nodes_); }
  const Node<T, B>& operator[](Index node) const { return nodes_[node]; }

 private:
  Var<T, B> leaf(const TensorOn<T, B>& tensor, bool differentiable) {
    const std::pair key{tensor.data(), differentiable};
    if (const auto found = leaves_.find(key); found != leaves_.end()) return {*this, found->second};
    const auto added =
        add({.shape = tensor.shape(), .data = borrowed(tensor.data()), .differentiable = differentiable});
    leaves_[key] = added.node();
    return added;
  }

  std::vector<Node<T, B>> nodes_;
  std::map<std::pair<const T*, bool>, Index> leaves_;
  Index dropout_sites_ = 0, examples_ = 0;
};

/// For each node of x's graph, whether it is x or is computed from it.
template <class T, class B>
std::vector<bool> dependants_of(const Var<T, B>& x) {
  std::vector<bool> depends(x.graph().size());
  depends[x.node()] = true;
  for (Index i = x.node() + 1; i < x.graph().size(); ++i) {
    for (const Index input : x.graph()[i].inputs) depends[i] = depends[i] || depends[input];
  }
  return depends;
}

/// Checks the inputs' shapes and adds the op to their graph.
template <class T, class B, Operation<T, B> Op, std::same_as<Var<T, B>>... Rest>
Var<T, B> record(Op op, const Var<T, B>& first, const Rest&... rest) {
  if (((&rest.graph() != &first.graph()) || ...)) fail<ArgumentError>("an op's inputs must come from the same call");
  Node<T, B> node{.shape = op.shape(first.shape(), rest.shape()...), .inputs = {first.node(), rest.node()...}};
  if constexpr (requires { op.traits(); }) node.traits = op.traits();
  node.op = std::make_shared<OpHolder<Op, T, B>>(std::move(op));
  return first.graph().add(std::move(node));
}

}  // namespace mcdrop
