#pragma once

// Comparisons, logic and selection. True is the number 1, and false 0. Any comparison with NaN but `ne` is false.

#include <limits>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/import/operators/sizes.hpp"

namespace mcdrop::imported {

// clang-format off
template <Variable V> V greater(const V& a, const V& b) { return combine(elementwise::Binary::greater, a, b); }
template <Variable V> V at_least(const V& a, const V& b) { return combine(elementwise::Binary::at_least, a, b); }
template <Variable V> V equal(const V& a, const V& b) { return combine(elementwise::Binary::equal, a, b); }
template <Variable V> V is_zero(const Call<V>& call, const V& x) { return equal(x, call.filled(0)); }
template <Variable V> V sign(const Call<V>& call, const V& x) { return greater(x, call.filled(0)) - greater(call.filled(0), x); }
// clang-format on

/// Whether each element is other than 0.
template <Variable V>
V truth(const Call<V>& call, const V& x) {
  return x.element() == Element::boolean ? x : is_zero(call, is_zero(call, x));
}

/// The logical or the bitwise `and`, `or` and `xor`. The last two follow from the first: a + b = (a | b) + (a & b).
template <Variable V>
V connective(const Call<V>& call) {
  const bool logical = call.element() == Element::boolean;
  const auto operand = [&](const char* name) { return logical ? truth(call, call.tensor(name)) : call.tensor(name); };
  const V a = operand("input"), b = operand("other");
  const V both = logical ? a * b : combine(elementwise::Binary::bit_and, a, b);
  const auto named = [&](const char* word) { return call.op().find(word) != std::string::npos; };
  return named("and") ? both : named("xor") ? (a - both) + (b - both) : a + (b - both);
}

template <Variable V>
void add_logic_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  // clang-format off
  table.add("gt greater", "input other", [](In call) -> Out { return greater(call.input(), call.tensor("other")); });
  table.add("lt less", "input other", [](In call) -> Out { return greater(call.tensor("other"), call.input()); });
  table.add("ge greater_equal", "input other", [](In call) -> Out { return at_least(call.input(), call.tensor("other")); });
  table.add("le less_equal", "input other", [](In call) -> Out { return at_least(call.tensor("other"), call.input()); });
  table.add("eq", "input other", [](In call) -> Out { return equal(call.input(), call.tensor("other")); });
  table.add("ne not_equal", "input other", [](In call) -> Out { return is_zero(call, equal(call.input(), call.tensor("other"))); });
  table.add("isnan", "input", [](In call) -> Out { return is_zero(call, equal(call.input(), call.input())); });
  table.add("isinf", "input", [](In call) -> Out { return equal(abs(call.input()), call.filled(HUGE_VAL)); });
  table.add("isfinite", "input", [](In call) -> Out { return greater(call.filled(HUGE_VAL), abs(call.input())); });
  table.add("sign sgn", "input", [](In call) -> Out { return sign(call, call.input()); });
  // clang-format on

  table.add("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__",
            "input other", [](In call) -> Out { return connective(call); });
  table.add("logical_not bitwise_not", "input", [](In call) -> Out {
    const bool bitwise = call.op() == "bitwise_not" && call.element() == Element::integer;
    return bitwise ? -1.0 - call.input() : is_zero(call, call.input());
  });

  table.add("where", "condition input other",
            [](In call) -> Out { return where(call.tensor("condition"), call.input(), call.tensor("other")); });
  // Given `dim`, the mask's axes are those from that one on, as in `x[:, mask] = 0`.
  table.add("masked_fill", "input mask value dim", [](In call) -> Out {
    const V x = call.input(), mask = call.tensor("mask");
    Shape shape = mask.shape();
    const Index rank = call.has("dim") ? x.shape().rank() - x.shape().axis(call.integer("dim")) : 0;
    if (rank > shape.rank()) shape = shape.with(rank - 1, 1);
    return where(reshape(mask, shape), call.tensor("value"), x);
  });
  table.add("nan_to_num", "input nan posinf neginf", [](In call) -> Out {
    const double most = std::numeric_limits<float>::max();
    const V x = call.input();
    const auto replacing = [&](double infinity, double by, const V& rest) {
      return where(equal(x, call.filled(infinity)), call.filled(by), rest);
    };
    const V numbers = where(equal(x, x), x, call.filled(call.number("nan", 0)));
    return replacing(HUGE_VAL, call.number("posinf", most),
                     replacing(-HUGE_VAL, call.number("neginf", -most), numbers));
  });
  table.add("tril triu", "input diagonal", [](In call) -> Out {
    const V x = call.input(), edge = call.filled(call.number("diagonal", 0));
    const V numbers = diagonal_numbers(call, x.shape()[call.across(x, -2)], x.shape()[x.shape().axis(-1)]);
    return combine(elementwise::Binary::masked, x,
                   call.op() == "tril" ? at_least(edge, numbers) : at_least(numbers, edge));
  });
}

}  // namespace mcdrop::imported
