#pragma once

// Arithmetic on sizes, and tensors that are made from sizes alone.

#include <algorithm>
#include <cmath>

#include "mcdrop/import/call.hpp"

namespace mcdrop::imported {

/// What Python's function of this name gives.
inline double size_arithmetic(std::string_view function, double a, double b) {
  if (function == "add") return a + b;
  if (function == "sub") return a - b;
  if (function == "mul") return a * b;
  if (function == "truediv") return a / b;
  if (function == "floordiv") return std::floor(a / b);
  if (function == "mod") return a - b * std::floor(a / b);
  if (function == "pow") return std::pow(a, b);
  if (function == "min") return std::min(a, b);
  if (function == "max") return std::max(a, b);
  if (function == "eq") return a == b;
  if (function == "ne") return a != b;
  if (function == "lt") return a < b;
  if (function == "le") return a <= b;
  if (function == "floor") return std::floor(a);
  if (function == "ceil") return std::ceil(a);
  if (function == "trunc") return std::trunc(a);
  if (function == "round") return std::nearbyint(a);
  fail<ArgumentError>("no function of sizes is called '", function, "'");
}

/// element(0), element(1), ...
template <Variable V, class ElementAt>
V sequence(const Call<V>& call, double count, ElementAt element) {
  Tensor<typename V::Scalar> values({Call<V>::whole(count, "the length", Limits::made_axis)});
  for (Index i = 0; i < values.size(); ++i) values[i] = element(static_cast<double>(i));
  return call.tracing().graph.constant(values);
}

/// 0, 1, ..., count - 1
template <Variable V>
V ramp(const Call<V>& call, Index count) {
  return sequence(call, static_cast<double>(count), [](double i) { return i; });
}

/// For each place in a matrix, its column less its row.
template <Variable V>
V diagonal_numbers(const Call<V>& call, Index rows, Index columns) {
  return ramp(call, columns) - reshape(ramp(call, rows), {rows, 1});
}

template <Variable V>
void add_size_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("size", "input dim", [](In call) -> Out {
    const Shape shape = call.input().shape();
    return static_cast<double>(shape[shape.axis(call.integer("dim"))]);
  });
  table.add("compute", "function a b", [](In call) -> Out {
    return size_arithmetic(call.word("function"), call.size_number("a"), call.has("b") ? call.size_number("b") : 0);
  });
  // The recorded run branched on this value, or took it as a plain number, so the graph is valid only where it is the
  // same.
  table.add("require", "value equals", [](In call) -> Out {
    const double value = call.size_number("value");
    if (value != call.size_number("equals")) {
      fail<ShapeError>("its Python code depends on sizes that differ from the example's. Import the network with an ",
                       "example of this shape, or predict in windows of the example's size");
    }
    return value;
  });

  table.add(
      "zeros ones empty full scalar_tensor zeros_like ones_like empty_like full_like new_zeros new_ones new_empty "
      "new_full",
      "input size fill_value s", [](In call) -> Out {
        const double usual = call.op().find("ones") == std::string::npos ? 0 : 1;
        return call.filled(call.number("fill_value", call.number("s", usual)),
                           call.op().ends_with("_like") ? call.input().shape() : Shape(call.integers("size")));
      });
  table.add("arange", "start end step", [](In call) -> Out {
    const double start = call.number("start", 0), step = call.number("step", 1);
    return sequence(call, std::ceil((call.number("end") - start) / step), [=](double i) { return start + i * step; });
  });
  // As in PyTorch, each half counts from its own end, and integers are cut off before they are rounded to a float.
  table.add("linspace", "start end steps", [](In call) -> Out {
    const auto cut = [&](double x) { return call.element() == Element::integer ? std::trunc(x) : x; };
    const double start = cut(call.number("start")), end = cut(call.number("end")), steps = call.number("steps");
    const double step = (end - start) / std::max(steps - 1, 1.0), half = std::max(std::floor(steps / 2), 1.0);
    return sequence(call, steps,
                    [&](double i) { return cut(i < half ? start + i * step : end - (steps - 1 - i) * step); });
  });
  table.add("eye", "n m", [](In call) -> Out {
    const Index rows = call.integer("n");
    return combine(elementwise::Binary::equal, diagonal_numbers(call, rows, call.integer("m", rows)), call.filled(0));
  });
}

}  // namespace mcdrop::imported
