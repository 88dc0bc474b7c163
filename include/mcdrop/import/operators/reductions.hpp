#pragma once

// Sums, extremes, moments and softmax along axes.

#include <algorithm>
#include <numeric>
#include <vector>

#include "mcdrop/graph/ops/softmax.hpp"
#include "mcdrop/import/call.hpp"

namespace mcdrop::imported {

/// Reduces each run of neighbours among the sorted axes at once. The axes stay, with size 1.
template <Variable V>
V reduce_axes(V x, Reduction reduction, const std::vector<Index>& axes) {
  for (Index last = std::ssize(axes) - 1; last >= 0;) {
    Index first = last;
    while (first > 0 && axes[first - 1] == axes[first] - 1) --first;
    x = reduce(x, reduction, axes[first], axes[last]);
    last = first - 1;
  }
  return x;
}

/// The shape without these axes.
inline Shape without_axes(const Shape& shape, const std::vector<Index>& axes) {
  std::vector<Index> dims;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) dims.push_back(shape[axis]);
  }
  return Shape(dims);
}

/// A reduction of a node's input along the axes of its argument `dim`, or along all if it has none.
template <Variable V>
class Reducer {
 public:
  const V x;

  explicit Reducer(const Call<V>& call) : x(call.input()), axes_(call.integers("dim")), keep_(call.flag("keepdim")) {
    if (axes_.empty()) {
      axes_.resize(x.shape().rank());
      std::iota(axes_.begin(), axes_.end(), 0);
    }
    for (Index& axis : axes_) axis = call.across(x, axis);
    std::ranges::sort(axes_);
  }

  /// How many elements go into each result.
  double terms() const { return static_cast<double>(x.shape().size()) / without_axes(x.shape(), axes_).size(); }

  V mean(const V& values) const { return reduce_axes(values, Reduction::average, axes_); }
  V sum(const V& values) const { return mean(values) * terms(); }
  V max(const V& values) const { return reduce_axes(values, Reduction::maximum, axes_); }

  /// Takes the reduced axes away, unless they are to be kept.
  V result(const V& reduced) const { return keep_ ? reduced : reshape(reduced, without_axes(reduced.shape(), axes_)); }

 private:
  std::vector<Index> axes_;
  bool keep_;
};

template <Variable V>
void add_reduction_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("mean sum", "input dim keepdim", [](In call) -> Out {
    const Reducer<V> over(call);
    return over.result(call.op() == "mean" ? over.mean(over.x) : over.sum(over.x));
  });
  table.add("max amax min amin", "input dim keepdim other", [](In call) -> Out {
    const bool greatest = call.op().ends_with("max");
    if (const auto other = call.optional_tensor("other")) {
      return greatest ? maximum(call.input(), *other) : minimum(call.input(), *other);
    }
    const Reducer<V> over(call);
    return over.result(greatest ? over.max(over.x) : -over.max(-over.x));
  });
  table.add("var std var_mean std_mean", "input dim keepdim unbiased correction", [](In call) -> Out {
    const Reducer<V> over(call);
    const double divisor = over.terms() - call.number("correction", call.number("unbiased", 1));
    const V mean = over.mean(over.x), variance = over.mean(square(over.x - mean)) * (over.terms() / divisor);
    const V spread = over.result(call.op().starts_with("std") ? sqrt(variance) : variance);
    return call.op().ends_with("mean") ? std::vector{spread, over.result(mean)} : std::vector{spread};
  });
  table.add("linalg_vector_norm norm", "input ord p dim keepdim", [](In call) -> Out {
    const Reducer<V> over(call);
    const double order = call.number("ord", call.number("p", 2));
    if (!(order > 0)) fail<ArgumentError>("expected a positive order, got ", order);
    if (order == 2) return over.result(sqrt(over.sum(square(over.x))));
    return over.result(std::isinf(order) ? over.max(abs(over.x)) : pow(over.sum(pow(abs(over.x), order)), 1 / order));
  });
  table.add("logsumexp", "input dim keepdim", [](In call) -> Out {
    const Reducer<V> over(call);
    const V peak = over.max(over.x);
    return over.result(log(over.sum(exp(over.x - peak))) + peak);
  });
  table.add("softmax _softmax log_softmax _log_softmax", "input dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dim"));
    return call.op().ends_with("log_softmax") ? log_softmax(x, axis) : softmax(x, axis);
  });
}

}  // namespace mcdrop::imported
