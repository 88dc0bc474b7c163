#pragma once

// Arithmetic and activations.

#include <cmath>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/import/operators/logic.hpp"

namespace mcdrop::imported {

template <Variable V>
V scaled(const V& x, double factor) {
  return factor == 1 ? x : x * factor;
}

/// x plus `factor` times the argument `other`.
template <Variable V>
V plus_other(const Call<V>& call, const V& x, double factor) {
  if (call.is_number("other")) return x + factor * call.number("other");
  return factor == -1 ? x - call.tensor("other") : x + scaled(call.tensor("other"), factor);
}

/// What is left of a / b, with the sign of b, as in Python.
template <Variable V>
V remainder(const Call<V>& call, const V& a, const V& b) {
  const V rest = combine(elementwise::Binary::fmod, a, b);
  return rest + combine(elementwise::Binary::masked, b, greater(call.filled(0), sign(call, rest) * b));
}

template <Variable V>
V quotient(const Call<V>& call, std::string_view rounding) {
  const V a = call.input();
  if (rounding.empty() && call.is_number("other")) return a / call.number("other");
  const V b = call.tensor("other");
  if (rounding == "floor") return activate((a - remainder(call, a, b)) / b, {elementwise::Unary::round});
  return rounding.empty() ? a / b : activate(a / b, {elementwise::Unary::trunc});
}

/// scale * x where x is positive, and scale * alpha * (exp(inner * x) - 1) elsewhere.
template <Variable V>
V scaled_elu(const V& x, double alpha, double scale, double inner) {
  if (!(inner > 0)) fail<ArgumentError>("expected a positive scale of the input, got ", inner);
  return scaled(elu(scaled(x, inner), alpha * inner), scale / inner);
}

template <Variable V>
void add_arithmetic_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;
  using F = elementwise::Binary;

  table.add("add", "input other alpha",
            [](In call) -> Out { return plus_other(call, call.input(), call.number("alpha", 1)); });
  table.add("sub subtract", "input other alpha",
            [](In call) -> Out { return plus_other(call, call.input(), -call.number("alpha", 1)); });
  table.add("rsub", "input other alpha",
            [](In call) -> Out { return plus_other(call, call.input() * -call.number("alpha", 1), 1); });
  table.add("mul multiply", "input other", [](In call) -> Out {
    return call.is_number("other") ? scaled(call.input(), call.number("other")) : call.input() * call.tensor("other");
  });
  table.add("div divide true_divide floor_divide", "input other rounding_mode", [](In call) -> Out {
    return quotient(call, call.op() == "floor_divide" ? "floor" : call.word("rounding_mode"));
  });
  table.add("addcmul", "input tensor1 tensor2 value", [](In call) -> Out {
    return call.input() + scaled(call.tensor("tensor1") * call.tensor("tensor2"), call.number("value", 1));
  });
  table.add("pow", "input exponent", [](In call) -> Out {
    const V x = call.input();
    if (!call.is_number("exponent")) return combine(F::power, x, call.tensor("exponent"));
    const double exponent = call.number("exponent");
    return exponent == 2 ? square(x) : exponent == 0.5 ? sqrt(x) : pow(x, exponent);
  });
  table.add("clamp clip clamp_min clamp_max", "input min max", [](In call) -> Out {
    const auto is_tensor = [&](const char* bound) { return call.has(bound) && !call.is_number(bound); };
    V x = call.input();
    if (!is_tensor("min") && !is_tensor("max"))
      return clamp(x, call.number("min", -HUGE_VAL), call.number("max", HUGE_VAL));
    if (call.has("min")) x = maximum(x, call.tensor("min"));
    return call.has("max") ? minimum(x, call.tensor("max")) : x;
  });

  // clang-format off
  table.add("neg", "input", [](In call) -> Out { return -call.input(); });
  table.add("reciprocal", "input", [](In call) -> Out { return call.filled(1) / call.input(); });
  table.add("rsqrt", "input", [](In call) -> Out { return call.filled(1) / sqrt(call.input()); });
  table.add("maximum", "input other", [](In call) -> Out { return maximum(call.input(), call.tensor("other")); });
  table.add("minimum", "input other", [](In call) -> Out { return minimum(call.input(), call.tensor("other")); });
  table.add("remainder", "input other", [](In call) -> Out { return remainder(call, call.input(), call.tensor("other")); });
  table.add("fmod", "input other", [](In call) -> Out { return combine(F::fmod, call.input(), call.tensor("other")); });
  table.add("atan2 atan", "input other", [](In call) -> Out { return combine(F::atan2, call.input(), call.has("other") ? call.tensor("other") : call.filled(1)); });
  table.add("log2 log10", "input", [](In call) -> Out { return log(call.input()) / std::log(call.op() == "log2" ? 2 : 10); });
  // The node's type says what the numbers become.
  table.add("to", "input", [](In call) -> Out { return call.input(); });
  // clang-format on
}

template <Variable V>
void add_activation_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;
  using F = elementwise::Unary;

  static const std::map<std::string, F> functions{
      {"abs", {F::abs}},     {"square", {F::square}},     {"sqrt", {F::sqrt}},
      {"exp", {F::exp}},     {"log", {F::log}},           {"sin", {F::sin}},
      {"cos", {F::cos}},     {"erf", {F::erf}},           {"tanh", {F::tanh}},
      {"silu", {F::silu}},   {"sigmoid", {F::sigmoid}},   {"hardsigmoid", {F::hard_sigmoid}},
      {"mish", {F::mish}},   {"relu6", {F::clamp, 0, 6}}, {"hardswish", {F::hard_swish}},
      {"log1p", {F::log1p}}, {"expm1", {F::expm1}},       {"floor", {F::floor}},
      {"ceil", {F::ceil}},   {"trunc", {F::trunc}},       {"round", {F::round}}};
  for (const auto& function : functions) {
    table.add(function.first, "input", [](In call) -> Out { return activate(call.input(), functions.at(call.op())); });
  }

  table.add("relu leaky_relu", "input negative_slope",
            [](In call) -> Out { return leaky_relu(call.input(), call.number("negative_slope", 0)); });
  table.add("prelu", "input weight", [](In call) -> Out { return prelu(call.input(), call.tensor("weight")); });
  table.add("hardtanh", "input min_val max_val",
            [](In call) -> Out { return clamp(call.input(), call.number("min_val"), call.number("max_val")); });
  table.add("gelu", "input approximate", [](In call) -> Out {
    return call.word("approximate") == "tanh" ? gelu_tanh(call.input()) : gelu(call.input());
  });
  table.add("elu", "input alpha scale input_scale", [](In call) -> Out {
    return scaled_elu(call.input(), call.number("alpha", 1), call.number("scale", 1), call.number("input_scale", 1));
  });
  table.add("celu", "input alpha",
            [](In call) -> Out { return scaled_elu(call.input(), call.number("alpha"), 1, 1 / call.number("alpha")); });
  table.add("selu", "input",
            [](In call) -> Out { return scaled_elu(call.input(), 1.6732632423543772, 1.0507009873554805, 1); });
  table.add("softplus", "input beta", [](In call) -> Out {
    const double beta = call.number("beta", 1);
    return scaled(softplus(scaled(call.input(), beta)), 1 / beta);
  });
  table.add("log_sigmoid", "input", [](In call) -> Out { return -softplus(-call.input()); });
  table.add("threshold", "input threshold value", [](In call) -> Out {
    return where(at_least(call.tensor("threshold"), call.input()), call.tensor("value"), call.input());
  });
}

}  // namespace mcdrop::imported
