#pragma once

// Turns a stored graph into calls of the library's ops. That is done anew for each shape of the inputs, so the planner
// sees an imported network just as it sees a written one.

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "mcdrop/core/inputs.hpp"
#include "mcdrop/import/operators.hpp"

namespace mcdrop::imported {

template <class T, class B>
class Interpreter {
  using V = Var<T, B>;
  static constexpr bool uses_archive_as_it_is = std::same_as<TensorOn<T, B>, Tensor<float>>;

 public:
  /// Checks the whole graph, by tracing it on the shapes of its example.
  explicit Interpreter(Archive archive) : archive_(std::move(archive)), graph_(decode_graph(archive_)) {
    check_operators();
    if constexpr (!uses_archive_as_it_is) {
      for (const auto& [key, tensor] : archive_.tensors) {
        const std::vector<T> values(tensor.values().begin(), tensor.values().end());
        converted_[key] = TensorOn<T, B>(tensor.shape(), values);
      }
    }
    Graph<T, B> scratch;
    const Tracing<V> tracing = traced_examples(scratch, 1);
    for (const auto& [name, output] : outputs_of(tracing)) {
      if (const Shape shape = output.shape(); shape.rank() == 0 || shape.batch() != 1) {
        fail<ShapeError>("expected an output whose first axis is the batch, got shape ", shape, " for one example");
      }
      outputs_.add(name, {output.shape(), output.element()});
    }
    sites_ = tracing.sites;
  }

  const Archive& archive() const { return archive_; }
  const Named<TensorType>& inputs() const { return graph_.inputs; }
  const Named<TensorType>& outputs() const { return outputs_; }
  const std::vector<Site>& sites() const { return sites_; }

  Vars<T, B> operator()(const Vars<T, B>& given, const Pass& pass) const {
    const std::vector<V> ordered = in_order(given);
    try {
      return outputs_of(traced(ordered, pass));
    } catch (const ShapeError& error) {
      std::string recorded, now;
      for (Index i = 0; i < inputs().size(); ++i) {
        const std::string label = inputs().size() == 1 ? "" : text(i > 0 ? ", " : "", inputs().name(i), '=');
        recorded += text(label, inputs().at(i).shape), now += text(label, ordered[i].shape());
      }
      fail<ShapeError>("the network was imported with an example of shape ", recorded, " and cannot take shape ", now,
                       ": ", error.what());
    }
  }

  /// The titles of the nodes that mix the examples of a batch. It is empty if the graph cannot be traced on two
  /// examples.
  std::vector<std::string> mixing_nodes() const try {
    Graph<T, B> first, second;
    const Tracing<V> one = traced_examples(first, 1), two = traced_examples(second, 2);
    std::vector<std::string> titles;
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      const std::vector<V>& results = one.results[i].tensors;
      const bool holds_data = !results.empty() && results.front().stage() != Stage::weights;
      const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
      if (holds_data && !std::ranges::equal(one.reach[i], two.reach[i], same))
        titles.push_back(graph_.nodes[i].title());
    }
    return titles;
  } catch (const ShapeError&) {
    return {};
  }

 private:
  void check_operators() const {
    std::set<std::string> unknown;
    for (const StoredNode& node : std::span(graph_.nodes).subspan(inputs().size())) {
      const auto found = operators<V>().find(node.op);
      if (found == operators<V>().end()) {
        unknown.insert(node.title());
        continue;
      }
      for (const auto& [name, items] : node.arguments) {
        if (std::ranges::count(found->second.arguments, name) == 0) unknown.insert(text(name, " of ", node.title()));
      }
    }
    std::string list;
    for (const std::string& title : unknown) list += "\n  " + title;
    if (!list.empty()) fail<FileError>("this version of mcdrop does not know:", list);
  }

  /// The given inputs in the order of the graph's. A lone input needs no name.
  std::vector<V> in_order(const Vars<T, B>& given) const {
    if (inputs().size() == 1 && given.size() == 1 && given.name(0) == Inputs<T>::unnamed) return {given.at(0)};
    std::vector<V> ordered;
    for (const auto& [name, x] : given) {
      if (inputs().contains(name) || name == Inputs<T>::unnamed) continue;
      fail<ArgumentError>("the network has no input '", name, "'; it takes ", inputs().listed());
    }
    for (const auto& [name, type] : inputs()) {
      if (!given.contains(name))
        fail<ArgumentError>("the input '", name, "' is missing; the network takes ", inputs().listed());
      ordered.push_back(given[name]);
    }
    return ordered;
  }

  /// Checks and converts input i. Integers are accepted as real numbers and, if they are 0 or 1, as booleans.
  Result<V> accepted(Index i, const V& x) const {
    const std::string subject = text("the input '", inputs().name(i), "'");
    const auto& [example, element] = inputs().at(i);
    const bool whole = x.element() == Element::integer || x.element() == Element::boolean;
    if (x.element() != element && (!whole || element == Element::complex)) {
      fail<ArgumentError>(subject, ": expected ", name_of(element), " elements, got ", name_of(x.element()), " ones");
    }
    if (x.shape().rank() != example.rank()) {
      fail<ShapeError>(subject, ": expected ", example.rank(), " axes, of which the first is the batch");
    }
    if (element == Element::complex) return from_pairs(retype(x, Element::real));
    const auto range =
        element == Element::real ? std::nullopt : std::optional(range_of<V>(graph_.nodes[i].types[0], subject));
    return record(ops::Retype{element, range}, x);
  }

  Tracing<V> traced_examples(Graph<T, B>& scratch, Index examples) const {
    scratch.set_examples(examples);
    std::vector<V> ordered;
    for (const auto& [name, type] : inputs())
      ordered.push_back(scratch.input(name, {type.shape.with_batch(examples), type.element}));
    return traced(ordered, {});
  }

  Tracing<V> traced(const std::vector<V>& ordered, const Pass& pass) const {
    Tracing<V> tracing{archive_, weights(), pass, ordered.front().graph()};
    tracing.reach.resize(ordered.size());
    for (Index i = 0; i < inputs().size(); ++i) tracing.results.push_back(accepted(i, ordered[i]));
    for (const StoredNode& node : std::span(graph_.nodes).subspan(ordered.size())) {
      try {
        tracing.reach.emplace_back();
        tracing.results.push_back(trace_node(node, tracing));
        tracing.check_size();
      } catch (Error& error) {
        error = Error(text(node.title(), ": ", error.what()));  // This replaces the message alone, and keeps the type.
        throw;
      }
    }
    return tracing;
  }

  Vars<T, B> outputs_of(const Tracing<V>& tracing) const {
    return graph_.outputs.map([&](const NodeOutput& from) {
      const Result<V>& result = tracing.results[from.node];
      if (result.tensors.empty()) fail<ArgumentError>("expected a tensor as the output, got a number");
      if (result.imaginary.empty()) return result.tensors[from.output];
      return retype(as_pairs<V>({result.tensors[from.output], result.imaginary[from.output]}), Element::complex);
    });
  }

  const typename Tracing<V>::Weights& weights() const {
    if constexpr (uses_archive_as_it_is) {
      return archive_.tensors;
    } else {
      return converted_;
    }
  }

  Archive archive_;
  StoredGraph graph_;
  typename Tracing<V>::Weights converted_;
  Named<TensorType> outputs_;
  std::vector<Site> sites_;
};

}  // namespace mcdrop::imported
