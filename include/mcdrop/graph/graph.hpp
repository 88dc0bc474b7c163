#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/element.hpp"
#include "mcdrop/core/named.hpp"
#include "mcdrop/graph/op.hpp"

namespace mcdrop {

/// How often a prediction computes a node: once for the weights, once for each input, or once for each pass.
enum class Stage { weights, input, pass };

template <class T, class B>
struct Node {
  Shape shape;
  Element element = Element::real;
  std::shared_ptr<const AnyOp<T, B>> op{};  ///< Null for a leaf.
  Traits traits{};
  std::vector<Index> inputs{};
  std::shared_ptr<T> data{};  ///< The array of a leaf that is not an input.
  Index feed = -1;            ///< For an input, its place among the graph's inputs.
  Stage stage = Stage::weights;
  bool differentiable = false;  ///< The node is a parameter, or depends on one.
  Summaries summaries{};

  /// The op, if it is of this type.
  template <class Op>
  const Op* as() const {
    const auto* holder = dynamic_cast<const OpHolder<Op, T, B>*>(op.get());
    return holder ? &holder->op : nullptr;
  }

  /// Gives the node another op, which reads the same inputs.
  template <class Op>
  void become(Op other, typename AnyOp<T, B>::ShapeRule shape_rule = nullptr) {
    traits = {};
    if constexpr (requires { other.traits(); }) traits = other.traits();
    const auto holder = std::make_shared<OpHolder<Op, T, B>>(std::move(other));
    holder->shape_rule = shape_rule;
    op = holder;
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
  Element element() const { return (*graph_)[node_].element; }
  Stage stage() const { return (*graph_)[node_].stage; }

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

/// What a network with several inputs takes, and what one with several outputs returns.
template <class T = float, class B = Cpu>
using Vars = Named<Var<T, B>>;

/// The record of one call of a network. Every node comes after its inputs.
template <class T, class B>
class Graph {
  static_assert(Backend<B, T>, "this back end does not compute with this scalar type");

 public:
  /// The next input, whose numbers each run supplies.
  Var<T, B> input(std::string name, const TensorType& type) {
    input_names_.push_back(std::move(name));
    return add(
        {.shape = type.shape, .element = type.element, .feed = std::ssize(input_names_) - 1, .stage = Stage::input});
  }

  /// A copy of a host tensor.
  Var<T, B> constant(const Tensor<T>& tensor, Element element = Element::real) {
    auto data = B::Memory::template allocate<T>(tensor.size());
    B::Memory::upload(tensor.data(), data.get(), tensor.size());
    return add({.shape = tensor.shape(), .element = element, .data = std::move(data)});
  }

  /// A tensor that is not copied, and so must outlive the graph.
  Var<T, B> borrow(const TensorOn<T, B>& tensor) { return leaf(tensor, false); }

  /// A borrowed tensor that gets a gradient.
  Var<T, B> parameter(const TensorOn<T, B>& tensor) { return leaf(tensor, true); }

  Var<T, B> add(Node<T, B> node) {
    if (node.shape.size() == 0) fail<ShapeError>("expected a tensor with elements, got shape ", node.shape);
    if (node.op) node.stage = node.traits.dropout ? Stage::pass : Stage::weights;
    for (const Index input : node.inputs) {
      node.stage = std::max(node.stage, nodes_[input].stage);
      node.differentiable |= nodes_[input].differentiable;
    }
    node.differentiable &= node.element != Element::integer && node.element != Element::boolean;
    nodes_.push_back(std::move(node));
    return {*this, size() - 1};
  }

  /// Makes x the next output. Rewrites keep only what the outputs need.
  void output(std::string name, const Var<T, B>& x) { outputs_.add(std::move(name), x.node()); }

  const std::vector<std::string>& input_names() const { return input_names_; }
  const Named<Index>& outputs() const { return outputs_; }
  const Node<T, B>& output(Index i = 0) const { return nodes_[outputs_.at(i)]; }

  Index next_dropout_site() { return dropout_sites_++; }
  Index dropout_sites() const { return dropout_sites_; }

  /// The number of examples that the network is traced on, or 0 if that is not set.
  Index examples() const { return examples_; }
  void set_examples(Index examples) { examples_ = examples; }

  Index size() const { return std::ssize(nodes_); }
  const Node<T, B>& operator[](Index node) const { return nodes_[node]; }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }

  /// A graph of the same call that has no nodes yet, for a rewrite to fill.
  Graph emptied() const {
    Graph empty;
    empty.input_names_ = input_names_, empty.dropout_sites_ = dropout_sites_, empty.examples_ = examples_;
    return empty;
  }

  /// The same nodes with other outputs.
  Graph with_outputs(const Named<Index>& outputs) const {
    Graph other = *this;
    other.outputs_ = outputs;
    return other;
  }

  /// A line for each input and each op. "hoisted" marks an op that no mask reaches.
  friend std::ostream& operator<<(std::ostream& out, const Graph& graph) {
    for (Index i = 0; i < graph.size(); ++i) {
      const Node<T, B>& node = graph[i];
      if (node.data) continue;
      out << '%' << i << " = " << (node.op ? node.op->name() : "input " + graph.input_names_[node.feed]);
      for (const Index input : node.inputs) out << " %" << input;
      out << ' ' << node.shape << (node.element == Element::real ? "" : text(' ', name_of(node.element)))
          << (node.op && node.stage != Stage::pass ? " hoisted" : "") << '\n';
    }
    return out;
  }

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
  std::vector<std::string> input_names_;
  Named<Index> outputs_;
  Index dropout_sites_ = 0, examples_ = 0;
};

/// For each node up to x, whether it is x or x is computed from it.
template <class T, class B>
std::vector<bool> ancestors_of(const Var<T, B>& x) {
  std::vector<bool> needed(x.node() + 1);
  needed.back() = true;
  for (Index i = x.node(); i >= 0; --i) {
    if (!needed[i]) continue;
    for (const Index input : x.graph()[i].inputs) needed[input] = true;
  }
  return needed;
}

/// Checks the inputs' shapes and adds the op to their graph.
template <class T, class B, class Op, std::same_as<Var<T, B>>... Rest>
  requires Operation<Op, T, B> || WholeOperation<Op, T, B>
Var<T, B> record(Op op, const Var<T, B>& first, const Rest&... rest) {
  if (((&rest.graph() != &first.graph()) || ...)) fail<ArgumentError>("an op's inputs must come from the same call");
  Node<T, B> node{.shape = op.shape(first.shape(), rest.shape()...), .inputs = {first.node(), rest.node()...}};
  if constexpr (requires { op.element(first.element(), rest.element()...); }) {
    node.element = op.element(first.element(), rest.element()...);
  }
  node.become(std::move(op), [](const AnyOp<T, B>& held, std::span<const Shape> shapes) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> Shape {
      return static_cast<const OpHolder<Op, T, B>&>(held).op.shape(shapes[I]...);
    }(std::make_index_sequence<1 + sizeof...(Rest)>());
  });
  return first.graph().add(std::move(node));
}

}  // namespace mcdrop
