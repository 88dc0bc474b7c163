#pragma once

// The one table of PyTorch's operators, and the types that their results are given.

#include <utility>

#include "mcdrop/import/operators/fourier.hpp"
#include "mcdrop/import/operators/indexing.hpp"
#include "mcdrop/import/operators/products.hpp"
#include "mcdrop/import/operators/recurrent.hpp"
#include "mcdrop/import/operators/resampling.hpp"

namespace mcdrop::imported {

template <Variable V>
const auto& operators() {
  static const Table<V> table = [] {
    Table<V> all;
    add_size_operators(all);
    add_logic_operators(all);
    add_arithmetic_operators(all);
    add_activation_operators(all);
    add_layer_operators(all);
    add_resampling_operators(all);
    add_shape_operators(all);
    add_part_operators(all);
    add_indexing_operators(all);
    add_reduction_operators(all);
    add_product_operators(all);
    add_recurrent_operators(all);
    add_complex_operators(all);
    add_fourier_operators(all);
    return all;
  }();
  return table.operators();
}

/// The range of a stored integer type, limited to the integers that the network's scalar holds exactly.
template <Variable V>
IntegerRange range_of(const StoredType& type, std::string subject) {
  const Index most = largest_integer<typename V::Scalar>;
  if (type.element == Element::boolean) return {0, 1, std::move(subject)};
  if (type.count == 0) return {-most, most, std::move(subject)};
  return {type.low, type.low + type.count - 1, std::move(subject)};
}

/// Operators compute with real numbers. This converts a result as PyTorch's type would: it truncates integers, and
/// wraps those of 8 and 16 bits.
template <Variable V>
V as_type(const Call<V>& call, const V& x, const StoredType& type) {
  if (type.element == Element::boolean) return truth(call, x);
  if (type.element != Element::integer) return retype(x, Element::real);
  const V whole = x.element() == Element::real ? activate(x, {elementwise::Unary::trunc}) : x;
  const V exact = x.element() == Element::real
                      ? record(ops::Retype{Element::integer, range_of<V>({}, "the result of " + call.title())}, whole)
                      : retype(x, Element::integer);
  if (type.count == 0) return exact;
  const auto low = static_cast<double>(type.low);
  return retype(remainder(call, exact - low, call.filled(static_cast<double>(type.count))) + low, Element::integer);
}

/// Records a node's ops, and gives its results with their types.
template <Variable V>
Result<V> trace_node(const StoredNode& node, Tracing<V>& tracing) {
  const Call<V> call(node, tracing);
  const auto& entry = operators<V>().at(node.op);
  if (call.reads_complex() && !entry.complex) fail<ArgumentError>("it cannot take complex numbers");
  Result<V> result = call.reads_complex() ? entry.complex(call, entry.trace) : entry.trace(call);
  const Index outputs = std::max<Index>(std::ssize(result.tensors), 1);
  if (outputs != call.outputs()) fail<ShapeError>("expected ", call.outputs(), " outputs, got ", outputs);
  if (call.element() != Element::complex) result.imaginary.clear();
  for (std::size_t i = 0; i < result.tensors.size(); ++i) {
    result.tensors[i] = as_type(call, result.tensors[i], node.types[i]);
    if (call.element() != Element::complex) continue;
    if (i == result.imaginary.size()) result.imaginary.push_back(call.filled(0, result.tensors[i].shape()));
  }
  return result;
}

}  // namespace mcdrop::imported
