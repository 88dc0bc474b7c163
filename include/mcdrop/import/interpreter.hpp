#pragma once

// Turns a stored graph into calls of the library's ops. That is done anew for each shape of the input, so the planner
// sees an imported network just as it sees a written one.

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "mcdrop/import/operators/products.hpp"
#include "mcdrop/import/operators/recurrent.hpp"
#include "mcdrop/import/operators/resampling.hpp"

namespace mcdrop::imported {

template <Variable V>
const auto& operators() {
  static const Table<V> table = [] {
    Table<V> all;
    add_size_operators(all);
    add_arithmetic_operators(all);
    add_activation_operators(all);
    add_layer_operators(all);
    add_resampling_operators(all);
    add_shape_operators(all);
    add_part_operators(all);
    add_reduction_operators(all);
    add_product_operators(all);
    add_recurrent_operators(all);
    return all;
  }();
  return table.operators();
}

template <class T, class B>
class Interpreter {
  using V = Var<T, B>;
  static constexpr bool uses_archive_as_it_is = std::same_as<TensorOn<T, B>, Tensor<float>>;

 public:
  /// Checks the whole graph, by tracing it on the shape of its example.
  explicit Interpreter(Archive archive) : archive_(std::move(archive)), graph_(decode_graph(archive_)) {
    check_operators();
    if constexpr (!uses_archive_as_it_is) {
      for (const auto& [key, tensor] : archive_.tensors) {
        const std::vector<T> values(tensor.values().begin(), tensor.values().end());
        converted_[key] = TensorOn<T, B>(tensor.shape(), values);
      }
    }
    Graph<T, B> scratch;
    const Tracing<V> tracing = traced(scratch, graph_.example, {});
    if (const Shape shape = output_of(tracing).shape(); shape.rank() == 0 || shape.batch() != 1) {
      fail<ShapeError>("expected an output whose first axis is the batch, got shape ", shape, " for one example");
    }
    rates_ = tracing.rates;
  }

  const Archive& archive() const { return archive_; }
  const Shape& example() const { return graph_.example; }
  const std::vector<double>& rates() const { return rates_; }

  /// A batch is traced only if each example then gets just what it would get alone. Otherwise this throws a
  /// ShapeError, upon which a prediction takes one example at a time.
  V operator()(const V& x, const Pass& pass) const try {
    const Tracing<V> batch = traced(x, pass);
    const Index examples = x.shape().batch();
    if (examples == 1) return output_of(batch);
    Graph<T, B> scratch;
    const Tracing<V> single = traced(scratch, x.shape().with_batch(1), pass);
    const std::vector<bool> from_input = dependants_of(single.input);
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      const auto stacked = [&](const V& one, const V& all) {
        return !from_input[one.node()] || all.shape() == one.shape().with_batch(one.shape().batch() * examples);
      };
      if (single.reach[i] != batch.reach[i] ||
          !std::ranges::equal(single.results[i].tensors, batch.results[i].tensors, stacked)) {
        fail<ShapeError>(graph_.nodes[i].title(), " takes only one example at a time");
      }
    }
    return output_of(batch);
  } catch (const ShapeError& error) {
    fail<ShapeError>("the network was imported with an example of shape ", graph_.example, " and cannot take shape ",
                     x.shape(), ": ", error.what());
  }

  /// The titles of the nodes that let the examples of a batch meet. A graph that cannot be traced on two has none.
  std::vector<std::string> mixing_nodes() const try {
    Graph<T, B> first, second;
    const Tracing<V> one = traced(first, graph_.example, {}), two = traced(second, graph_.example.with_batch(2), {});
    std::vector<std::string> titles;
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (one.reach[i] != two.reach[i]) titles.push_back(graph_.nodes[i].title());
    }
    return titles;
  } catch (const ShapeError&) {
    return {};
  }

  /// Whether several examples of the recorded size can be traced together.
  bool takes_batches() const try {
    Graph<T, B> scratch;
    (*this)(scratch.input(graph_.example.with_batch(2)), {});
    return true;
  } catch (const ShapeError&) {
    return false;
  }

 private:
  void check_operators() const {
    std::set<std::string> unknown;
    for (const StoredNode& node : graph_.nodes) {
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

  Tracing<V> traced(Graph<T, B>& scratch, const Shape& input, const Pass& pass) const {
    scratch.set_examples(input.batch());
    return traced(scratch.input(input), pass);
  }

  Tracing<V> traced(const V& x, const Pass& pass) const {
    if (x.shape().rank() != graph_.example.rank()) {
      fail<ShapeError>("expected ", graph_.example.rank(), " axes, of which the first is the batch");
    }
    Tracing<V> tracing{archive_, weights(), pass, x};
    for (const StoredNode& node : graph_.nodes) {
      try {
        tracing.reach.emplace_back();
        const Result<V>& result = tracing.results.emplace_back(operators<V>().at(node.op).trace({node, tracing}));
        const Index outputs = std::max<Index>(std::ssize(result.tensors), 1);
        if (outputs != node.outputs) fail<ShapeError>("expected ", node.outputs, " outputs, got ", outputs);
        tracing.check_size();
      } catch (Error& error) {
        error = Error(text(node.title(), ": ", error.what()));  // This replaces the message alone, and keeps the type.
        throw;
      }
    }
    return tracing;
  }

  V output_of(const Tracing<V>& tracing) const {
    const std::vector<V>& tensors = tracing.results[graph_.output.node].tensors;
    if (tensors.empty()) fail<ArgumentError>("expected a tensor as the output, got a number");
    return tensors[graph_.output.output];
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
  std::vector<double> rates_;
};

}  // namespace mcdrop::imported
