#pragma once

// Complex tensors are pairs of real ones. Most ops on them are linear, and so are just their real form on each part.

#include <algorithm>
#include <vector>

#include "mcdrop/import/operators/parts.hpp"

namespace mcdrop::imported {

/// Splits a tensor whose last axis holds (real, imaginary) pairs.
template <Variable V>
Complex<V> from_pairs(const V& x) {
  const Index last = x.shape().axis(-1);
  if (x.shape()[last] != 2) fail<ShapeError>("expected a last axis of 2 for complex numbers, got shape ", x.shape());
  const auto part = [&](Index i) { return reshape(slice(x, last, i, i + 1), without_axes(x.shape(), {last})); };
  return {part(0), part(1)};
}

template <Variable V>
V as_pairs(const Complex<V>& z) {
  const V real = unsqueezed(z.real, -1);
  return concatenate(real, unsqueezed(z.imaginary, -1), -1);
}

template <Variable V>
Complex<V> from_polar(const V& length, const V& angle) {
  const V real = length * activate(angle, {elementwise::Unary::cos});
  return {real, length * activate(angle, {elementwise::Unary::sin})};
}

template <Variable V>
V squared_length(const Complex<V>& z) {
  return square(z.real) + square(z.imaginary);
}

/// The items of the arguments that hold an op's data, as against its indices, masks and sizes.
template <Variable V>
std::vector<const Item*> operands_of(const Call<V>& call) {
  std::vector<const Item*> operands;
  for (const char* name : {"input", "other", "mat2", "tensors", "src", "source", "value", "values"}) {
    for (const Item& item : call.items(name)) operands.push_back(&item);
  }
  return operands;
}

template <Variable V>
Result<V> on_each_part(const Call<V>& call, typename Table<V>::Trace real) {
  Result<V> result = real(call);
  result.imaginary = real(call.seeing_imaginary(operands_of(call))).tensors;
  return result;
}

/// (a + ib)(c + id) = (ac - bd) + i(ad + bc), for any product of two factors.
template <Variable V>
Result<V> complex_product(const Call<V>& call, typename Table<V>::Trace real) {
  const std::vector<const Item*> factors = operands_of(call);
  if (factors.size() != 2) fail<ArgumentError>("expected two factors in a complex product, got ", factors.size());
  const auto term = [&](std::vector<const Item*> imaginary) {
    return real(call.seeing_imaginary(std::move(imaginary))).tensors.at(0);
  };
  for (const int i : {0, 1}) {
    if (!call.is_complex(*factors[i])) return Complex<V>{term({}), term({factors[1 - i]})};
  }
  return Complex<V>{term({}) - term(factors), term({factors[0]}) + term({factors[1]})};
}

template <Variable V>
void add_complex_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;
  using Real = typename Table<V>::Trace;
  const auto by_parts = [](In call, Real real) -> Out { return real(call); };

  // clang-format off
  table.add("real", "input", [](In call) -> Out { return call.input(); });
  table.add("imag", "input", [](In call) -> Out { return call.complex("input").imaginary; });
  table.add("view_as_real", "input", [](In call) -> Out { return as_pairs(call.complex("input")); });
  table.add("view_as_complex", "input", [](In call) -> Out { return from_pairs(call.input()); });
  table.add("polar", "abs angle", [](In call) -> Out { return from_polar(call.tensor("abs"), call.tensor("angle")); });
  // clang-format on
  table.add("complex", "real imag", [](In call) -> Out {
    const V real = call.tensor("real"), imaginary = call.tensor("imag");
    const Shape shape = (real + imaginary).shape();
    return Complex<V>{expand(real, shape), expand(imaginary, shape)};
  });
  table.add("conj _conj conj_physical", "input", [](In call) -> Out {
    const Complex<V> z = call.complex("input");
    return Complex<V>{z.real, -z.imaginary};
  });
  table.add("angle", "input", [](In call) -> Out {
    const Complex<V> z = call.complex("input");
    return combine(elementwise::Binary::atan2, z.imaginary, z.real);
  });
  // These ops read the imaginary parts themselves, or need only the shape.
  table.add_complex(
      "real imag view_as_real conj _conj conj_physical angle size zeros_like ones_like empty_like full_like "
      "new_zeros new_ones new_empty new_full",
      by_parts);

  table.add_complex(
      "to add sub subtract rsub neg sum mean cumsum diff where masked_fill copy fill tril triu pad constant_pad_nd "
      "view _unsafe_view reshape view_as reshape_as flatten unflatten squeeze unsqueeze permute transpose swapdims t "
      "mT "
      "movedim moveaxis expand broadcast_to expand_as repeat tile repeat_interleave slice slice_scatter select "
      "select_scatter narrow split split_with_sizes chunk unbind cat concat concatenate stack flip roll unfold "
      "fft_fftshift fft_ifftshift index_select index index_put gather",
      on_each_part<V>);
  table.add_complex("mul multiply matmul mm bmm einsum", complex_product<V>);

  table.add_complex("eq ne", [](In call, Real real) -> Out {
    const Out parts = on_each_part(call, real);
    return call.op() == "eq" ? parts.tensors[0] * parts.imaginary[0] : parts.tensors[0] + parts.imaginary[0];
  });
  table.add_complex("abs", [](In call, Real) -> Out { return sqrt(squared_length(call.complex("input"))); });
  table.add_complex(
      "exp", [](In call, Real) -> Out { return from_polar(exp(call.input()), call.complex("input").imaginary); });
  table.add_complex("div divide true_divide reciprocal", [](In call, Real) -> Out {
    const bool inverts = call.op() == "reciprocal";
    const auto [a, b] = inverts ? Complex<V>{call.filled(1), call.filled(0)} : call.complex("input");
    const auto [c, d] = call.complex(inverts ? "input" : "other");
    if (!inverts && !call.is_complex(call.items("other").front())) return Complex<V>{a / c, b / c};
    const V divisor = squared_length(Complex<V>{c, d});
    return Complex<V>{(a * c + b * d) / divisor, (b * c - a * d) / divisor};
  });
  table.add_complex("pow square", [](In call, Real) -> Out {
    const Complex<V> z = call.complex("input");
    const double exponent = call.number("exponent", 2);
    return from_polar(pow(squared_length(z), exponent / 2),
                      combine(elementwise::Binary::atan2, z.imaginary, z.real) * exponent);
  });
}

}  // namespace mcdrop::imported
