#pragma once

// Sums, running sums, extremes, moments and softmax along axes.

#include <algorithm>
#include <numeric>
#include <vector>

#include "mcdrop/graph/ops/lines.hpp"
#include "mcdrop/graph/ops/softmax.hpp"
#include "mcdrop/import/operators/logic.hpp"

namespace mcdrop::imported {

/// Reduces along the sorted axes, with one op for each run of adjacent ones. The axes stay, with size 1.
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

/// The axes that an argument names, or all of x's if it names none. The op works across them.
template <Variable V>
std::vector<Index> axes_of(const Call<V>& call, const V& x, std::string_view name) {
  std::vector<Index> axes = call.integers(name);
  if (axes.empty()) {
    axes.resize(x.shape().rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (Index& axis : axes) axis = call.across(x, axis);
  return axes;
}

/// The order in which PyTorch sorts.
inline bool nan_last(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// A reduction of a node's input along the axes of its argument `dim`, or along all if it has none.
template <Variable V>
class Reducer {
 public:
  const V x;

  explicit Reducer(const Call<V>& call) : x(call.input()), axes_(axes_of(call, x, "dim")), keep_(call.flag("keepdim")) {
    std::ranges::sort(axes_);
  }

  /// How many elements go into each result.
  double terms() const { return static_cast<double>(x.shape().size()) / without_axes(x.shape(), axes_).size(); }

  V mean(const V& values) const { return reduce_axes(values, Reduction::average, axes_); }
  V sum(const V& values) const { return reduce_axes(values, Reduction::sum, axes_); }
  V max(const V& values) const { return reduce_axes(values, Reduction::maximum, axes_); }

  /// Where the first maximum lies along the one axis, or among all elements. A NaN counts as the greatest.
  V place_of_max(const V& values) const {
    const auto find = [](std::span<const double> line, std::span<double> place) {
      place[0] = static_cast<double>(std::ranges::max_element(line, nan_last) - line.begin());
    };
    if (axes_.size() == 1) return along_lines(values, axes_[0], {"argmax", find, 1});
    return reshape(along_lines(reshape(values, {values.shape().size()}), 0, {"argmax", find, 1}),
                   with_rank({}, values.shape().rank()));
  }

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
    const V extreme = over.result(greatest ? over.max(over.x) : -over.max(-over.x));
    if (call.outputs() == 1) return extreme;
    return std::vector{extreme, over.result(over.place_of_max(greatest ? over.x : -over.x))};
  });
  table.add("argmax argmin", "input dim keepdim", [](In call) -> Out {
    const Reducer<V> over(call);
    return over.result(over.place_of_max(call.op() == "argmax" ? over.x : -over.x));
  });
  table.add("any all count_nonzero", "input dim keepdim", [](In call) -> Out {
    const Reducer<V> over(call);
    if (call.op() == "all") return over.result(1.0 - over.max(is_zero(call, over.x)));
    return over.result(over.sum(truth(call, over.x)));
  });
  table.add("cumsum cumprod", "input dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dim"));
    const auto accumulate = [sums = call.op() == "cumsum"](std::span<const double> line, std::span<double> totals) {
      std::partial_sum(line.begin(), line.end(), totals.begin(),
                       [=](double a, double b) { return sums ? a + b : a * b; });
    };
    return along_lines(x, axis, {"accumulate", accumulate, x.shape()[axis]});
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
    const double most = std::numeric_limits<float>::max();
    const V peak = clamp(over.max(over.x), -most, most);  // An infinite peak would give NaN.
    return over.result(log(over.sum(exp(over.x - peak))) + peak);
  });
  table.add("softmax _softmax log_softmax _log_softmax", "input dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dim"));
    return call.op().ends_with("log_softmax") ? log_softmax(x, axis) : softmax(x, axis);
  });
}

}  // namespace mcdrop::imported
