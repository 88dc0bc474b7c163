#pragma once

// The input, arithmetic on sizes, and tensors that are made from sizes alone.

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

/// first, first + step, ...
template <Variable V>
V ramp(const Call<V>& call, double first, double step, double count) {
  Tensor<typename V::Scalar> values({Call<V>::whole(count, "the length", Limits::made_axis)});
  for (Index i = 0; i < values.size(); ++i) values[i] = first + static_cast<double>(i) * step;
  return call.tracing().input.constant(values);
}

template <Variable V>
void add_size_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("input", "", [](In call) -> Out { return call.tracing().input; });

  table.add("size", "input dim", [](In call) -> Out {
    const Shape shape = call.input().shape();
    return static_cast<double>(shape[shape.axis(call.integer("dim"))]);
  });
  table.add("compute", "function a b", [](In call) -> Out {
    return size_arithmetic(call.word("function"), call.size_number("a"), call.has("b") ? call.size_number("b") : 0);
  });
  // The recorded run branched on this value, or took it as a plain number, so the graph holds for no other.
  table.add("require", "value equals", [](In call) -> Out {
    const double value = call.size_number("value");
    if (value != call.size_number("equals")) {
      fail<ShapeError>("its Python code depends on sizes that differ from the example's. Import the network with an ",
                       "example of this shape, or predict in windows of the example's size");
    }
    return value;
  });

  table.add("zeros ones empty full zeros_like ones_like empty_like full_like new_zeros new_ones new_empty new_full",
            "input size fill_value", [](In call) -> Out {
              return call.filled(call.number("fill_value", call.op().find("ones") == std::string::npos ? 0 : 1),
                                 call.op().ends_with("_like") ? call.input().shape() : Shape(call.integers("size")));
            });
  table.add("arange", "start end step", [](In call) -> Out {
    const double start = call.number("start", 0), step = call.number("step", 1);
    return ramp(call, start, step, std::ceil((call.number("end") - start) / step));
  });
  table.add("linspace", "start end steps", [](In call) -> Out {
    const double start = call.number("start"), steps = call.number("steps");
    return ramp(call, start, (call.number("end") - start) / std::max(steps - 1, 1.0), steps);
  });
}

}  // namespace mcdrop::imported
