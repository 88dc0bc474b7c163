#pragma once

// What an operator of the table is, and how it reads the arguments of a stored node.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/pass.hpp"
#include "mcdrop/import/stored_graph.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::imported {

/// The real and the imaginary part of a tensor.
template <Variable V>
struct Complex {
  V real, imaginary;
};

/// What a node gives: tensors, or else one number that follows from their sizes.
template <Variable V>
struct Result {
  std::vector<V> tensors;
  std::vector<V> imaginary;  ///< For complex results, the imaginary parts. `tensors` then has the real parts.
  double number = 0;

  Result(const V& tensor) : tensors{tensor} {}
  Result(std::vector<V> several) : tensors(std::move(several)) {}
  Result(const Complex<V>& z) : tensors{z.real}, imaginary{z.imaginary} {}
  Result(double value) : number(value) {}
};

/// A dropout call of an imported network.
struct Site {
  std::string module;  ///< The PyTorch module that made the call.
  double rate;
};

/// One tracing of a stored graph, as far as it has come.
template <Variable V>
struct Tracing {
  using Weights = std::map<std::string, TensorOn<typename V::Scalar, typename V::BackEnd>>;

  const Archive& archive;
  const Weights& weights;  ///< The archive's tensors in the back end's memory.
  Pass pass;
  Graph<typename V::Scalar, typename V::BackEnd>& graph;
  std::vector<Result<V>> results{};
  /// For each node, its numeric arguments and the lengths of the axes along which it combines elements. If these change
  /// with the batch size, the node mixes the examples of a batch.
  std::vector<std::vector<double>> reach{};
  std::vector<Site> sites{};
  Index unrolled_ops = 0;  ///< The ops that the recurrent layers so far will add once they are lowered.

  void check_size() const {
    if (graph.size() + unrolled_ops > Limits::ops) fail<ShapeError>("expected at most ", Limits::ops, " ops in all");
  }
};

/// The arguments of one node. Asking for one that is missing, or is of another type, throws an ArgumentError.
template <Variable V>
class Call {
  using T = typename V::Scalar;
  using Name = std::string_view;

 public:
  Call(const StoredNode& node, Tracing<V>& tracing) : node_(node), tracing_(tracing) {}

  const std::string& op() const { return node_.op; }
  Index outputs() const { return std::ssize(node_.types); }
  /// The type of the first result.
  Element element() const { return node_.types.at(0).element; }
  std::string title() const { return node_.title(); }
  Tracing<V>& tracing() const { return tracing_; }

  bool has(Name name) const { return !items(name).empty(); }
  std::span<const Item> items(Name name) const {
    const auto found = node_.arguments.find(name);
    return found == node_.arguments.end() ? std::span<const Item>() : found->second;
  }

  bool is_number(Name name) const { return number_in(one(name)).has_value(); }
  bool is_word(Name name) const { return has(name) && std::holds_alternative<std::string>(items(name).front()); }

  /// A number where a tensor is expected is a tensor with no axes.
  V tensor(Name name) const { return tensor_in(one(name), name); }
  V input() const { return tensor("input"); }
  std::optional<V> optional_tensor(Name name) const { return has(name) ? std::optional(tensor(name)) : std::nullopt; }
  std::vector<V> tensors(Name name) const {
    if (!has(name)) expected("tensors", name);
    std::vector<V> all;
    for (const Item& item : items(name)) all.push_back(tensor_in(item, name));
    return all;
  }

  /// A list that may hold None.
  std::vector<std::optional<V>> optional_tensors(Name name) const {
    std::vector<std::optional<V>> all;
    for (const Item& item : items(name)) {
      all.push_back(std::holds_alternative<std::monostate>(item) ? std::nullopt : std::optional(tensor_in(item, name)));
    }
    return all;
  }

  /// A number that enters the op's result. It is noted in `Tracing::reach`.
  double number(Name name) const { return tracing_.reach.back().emplace_back(size_number(name)); }
  double number(Name name, double otherwise) const { return has(name) ? number(name) : otherwise; }
  /// A number that is not noted in `Tracing::reach`, and so may depend on the batch size.
  double size_number(Name name) const { return checked_number(one(name), name); }
  std::vector<double> numbers(Name name) const {
    std::vector<double> all;
    for (const Item& item : items(name)) all.push_back(checked_number(item, name));
    return all;
  }

  bool flag(Name name) const { return has(name) && size_number(name) != 0; }
  Index integer(Name name) const { return whole(size_number(name), name); }
  Index integer(Name name, Index otherwise) const { return has(name) ? integer(name) : otherwise; }
  std::vector<Index> integers(Name name, Index limit = largest) const {
    std::vector<Index> all;
    for (const double value : numbers(name)) all.push_back(whole(value, name, limit));
    return all;
  }
  /// Sizes that an op creates or adds, which are limited to `Limits::made_axis`.
  std::vector<Index> made_sizes(Name name) const { return integers(name, Limits::made_axis); }

  std::string_view word(Name name, std::string_view otherwise = {}) const {
    if (!has(name)) return otherwise;
    if (!is_word(name)) expected("a word", name);
    return std::get<std::string>(one(name));
  }

  /// The elements of one of the file's tensors, for an op that needs them while it is traced.
  const Tensor<float>& stored(const Item& item, Name name) const {
    if (!std::holds_alternative<TensorKey>(item)) expected("a stored tensor", name);
    return tracing_.archive.tensors.at(std::get<TensorKey>(item).key);
  }

  /// Notes in `Tracing::reach` that the op combines elements along an axis of x. Returns the axis, counted from the
  /// front.
  Index across(const V& x, Index axis) const {
    axis = x.shape().axis(axis);
    tracing_.reach.back().push_back(static_cast<double>(x.shape()[axis]));
    return axis;
  }

  /// Records the module and the rate of the next dropout site, and returns the rate.
  double site_rate(double rate) const { return tracing_.sites.emplace_back(Site{node_.module, rate}).rate; }

  bool is_complex(const Item& item) const {
    const auto* from = std::get_if<NodeOutput>(&item);
    return from && !tracing_.results[from->node].imaginary.empty();
  }

  bool reads_complex() const {
    return std::ranges::any_of(node_.arguments, [&](const auto& argument) {
      return std::ranges::any_of(argument.second, [&](const Item& item) { return is_complex(item); });
    });
  }

  /// A copy of this call that reads the imaginary parts of the chosen items. A call otherwise reads only real parts.
  Call seeing_imaginary(std::vector<const Item*> chosen) const {
    Call other = *this;
    other.imaginary_ = std::move(chosen);
    return other;
  }

  Complex<V> complex(Name name) const { return {tensor(name), seeing_imaginary({&one(name)}).tensor(name)}; }

  /// A tensor of one value throughout.
  V filled(double value, const Shape& shape = {}) const {
    return expand(tracing_.graph.constant(Tensor<T>(Shape{}, {static_cast<T>(value)})), shape);
  }

  static Index whole(double value, Name name, Index limit = largest) {
    if (value != std::floor(value) || std::abs(value) > static_cast<double>(limit)) {
      fail<ArgumentError>("expected a whole number of at most ", limit, " for ", name, ", got ", value);
    }
    return static_cast<Index>(value);
  }

 private:
  static constexpr Index largest = (Index{1} << 31) - 1;  // So that a product of two cannot overflow.

  [[noreturn]] static void expected(const char* what, Name name) {
    fail<ArgumentError>("expected ", what, " as the argument ", name);
  }

  const Item& one(Name name) const {
    if (items(name).size() != 1) expected("one value", name);
    return items(name).front();
  }

  std::optional<double> number_in(const Item& item) const {
    const auto* from = std::get_if<NodeOutput>(&item);
    const bool computed = from && tracing_.results[from->node].tensors.empty();
    if (!computed && !std::holds_alternative<double>(item)) return std::nullopt;
    return is_seen_imaginary(item) ? 0 : computed ? tracing_.results[from->node].number : std::get<double>(item);
  }

  bool is_seen_imaginary(const Item& item) const { return std::ranges::count(imaginary_, &item) > 0; }

  double checked_number(const Item& item, Name name) const {
    const std::optional<double> value = number_in(item);
    if (!value) expected("a number", name);
    return *value;
  }

  V tensor_in(const Item& item, Name name) const {
    if (const auto value = number_in(item)) return filled(tracing_.reach.back().emplace_back(*value));
    const auto* from = std::get_if<NodeOutput>(&item);
    if (is_seen_imaginary(item)) {
      return is_complex(item) ? tracing_.results[from->node].imaginary[from->output]
                              : filled(0, seeing_imaginary({}).tensor_in(item, name).shape());
    }
    if (from) return tracing_.results[from->node].tensors[from->output];
    if (!std::holds_alternative<TensorKey>(item)) expected("a tensor", name);
    return tracing_.graph.borrow(tracing_.weights.at(std::get<TensorKey>(item).key));
  }

  const StoredNode& node_;
  Tracing<V>& tracing_;
  std::vector<const Item*> imaginary_;
};

/// Operators under the names that PyTorch's ATen gives them and their arguments, with `input` for its `self`.
template <Variable V>
class Table {
 public:
  using Trace = Result<V> (*)(const Call<V>&);
  using ComplexTrace = Result<V> (*)(const Call<V>&, Trace real);

  struct Operator {
    std::vector<std::string> arguments;  ///< A node may have these, and no others.
    Trace trace;
    ComplexTrace complex = nullptr;  ///< Used in place of `trace` if an argument is complex.
  };

  /// Both lists are words with spaces between them. A * in a name stands for each of 1, 2 and 3.
  void add(std::string_view names, std::string_view arguments, Trace trace) {
    const auto words = split(arguments, ' ');
    const Operator entry{{words.begin(), words.end()}, trace};
    for (const std::string_view pattern : split(names, ' ')) {
      for (const char digit : {'1', '2', '3'}) {
        std::string name(pattern);
        std::ranges::replace(name, '*', digit);
        operators_.emplace(std::move(name), entry);
      }
    }
  }

  /// Lets operators that are in the table take complex arguments.
  void add_complex(std::string_view names, ComplexTrace trace) {
    for (const std::string_view name : split(names, ' ')) operators_.at(std::string(name)).complex = trace;
  }

  const std::map<std::string, Operator>& operators() const { return operators_; }

 private:
  std::map<std::string, Operator> operators_;
};

}  // namespace mcdrop::imported
