#pragma once

// Matrix products, Einstein sums and attention.

#include <algorithm>
#include <string>
#include <vector>

#include "mcdrop/graph/ops/attention.hpp"
#include "mcdrop/graph/ops/linear.hpp"
#include "mcdrop/import/operators/elementwise.hpp"
#include "mcdrop/import/operators/shapes.hpp"
#include "mcdrop/import/operators/sizes.hpp"

namespace mcdrop::imported {

/// PyTorch's `matmul`, whose factors may be vectors.
template <Variable V>
V product(const Call<V>& call, const V& a, const V& b) {
  call.across(a, -1);
  if (a.shape().rank() == 1 || b.shape().rank() == 1) {
    const bool column = b.shape().rank() == 1;
    const V y = column ? product(call, a, unsqueezed(b, 1)) : product(call, unsqueezed(a, 0), b);
    return reshape(y, without_axes(y.shape(), {y.shape().axis(column ? -1 : -2)}));
  }
  return b.shape().rank() == 2 && b.stage() == Stage::weights ? linear(a, b, {}, {.inputs_first = true}) : matmul(a, b);
}

/// A term of an Einstein sum: a tensor with a letter for each axis.
template <Variable V>
struct Lettered {
  V x;
  std::string letters;

  Lettered(const V& tensor, std::string_view given) : x(tensor), letters(given) {
    if (std::ssize(letters) != x.shape().rank()) {
      fail<ShapeError>("expected a letter for each axis of shape ", x.shape(), ", got '", letters, "'");
    }
  }

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }

  std::vector<Index> axes(std::string_view wanted) const {
    std::vector<Index> found;
    for (const char letter : wanted) {
      if (!has(letter)) fail<ArgumentError>("no input has the letter '", letter, "'");
      found.push_back(static_cast<Index>(letters.find(letter)));
    }
    return found;
  }

  /// The sizes of the axes with these letters, followed by `rest`.
  Shape sizes(std::string_view wanted, std::vector<Index> rest = {}) const {
    std::vector<Index> dims = axes(wanted);
    for (Index& axis : dims) axis = x.shape()[axis];
    dims.insert(dims.end(), rest.begin(), rest.end());
    return Shape(dims);
  }

  /// Sums over the axes whose letters are not among those needed.
  void keep(const Call<V>& call, std::string_view needed) {
    for (Index axis = std::ssize(letters) - 1; axis >= 0; --axis) {
      if (needed.find(letters[axis]) != std::string::npos) continue;
      x = reshape(sum(x, call.across(x, axis)), without_axes(x.shape(), {axis}));
      letters.erase(axis, 1);
    }
  }
};

/// The product of two terms, summed over the letters that are not needed afterwards.
template <Variable V>
Lettered<V> contracted(const Call<V>& call, Lettered<V> a, Lettered<V> b, const std::string& needed) {
  a.keep(call, needed + b.letters);
  b.keep(call, needed + a.letters);
  std::string stack, rows, inner, columns;
  for (const char letter : a.letters)
    (!b.has(letter) ? rows : needed.find(letter) == std::string::npos ? inner : stack) += letter;
  for (const char letter : b.letters) columns += a.has(letter) ? "" : std::string(1, letter);
  for (const Index axis : a.axes(inner)) call.across(a.x, axis);
  const auto matrices = [&](const Lettered<V>& term, const std::string& first, const std::string& second) {
    return reshape(permute(term.x, term.axes(stack + first + second)),
                   term.sizes(stack, {term.sizes(first).size(), term.sizes(second).size()}));
  };
  // The second factor is taken as it lies, if that saves moving it.
  const bool transposed = b.letters == stack + columns + inner;
  const V left = matrices(a, rows, inner),
          right = transposed ? matrices(b, columns, inner) : matrices(b, inner, columns);
  const V y = matmul(left, right, transposed);
  std::vector<Index> sizes;
  for (const Shape& part : {a.sizes(rows), b.sizes(columns)})
    sizes.insert(sizes.end(), part.dims().begin(), part.dims().end());
  return {reshape(y, with_axes(y.shape(), std::ssize(stack), y.shape().rank(), sizes)), stack + rows + columns};
}

/// The equation names its result, and has no spaces and no ellipsis.
template <Variable V>
V einstein_sum(const Call<V>& call) {
  const std::string_view equation = call.word("equation");
  const std::size_t arrow = equation.find("->");
  const std::vector<V> tensors = call.tensors("tensors");
  const auto terms = split(equation.substr(0, arrow), ',');
  if (arrow == std::string::npos || terms.size() != tensors.size()) {
    fail<ArgumentError>("expected an equation with a result and ", tensors.size(), " terms, got '", equation, "'");
  }
  const std::string result(equation.substr(arrow + 2));
  Lettered<V> total(tensors[0], terms[0]);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = result;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later];
    total = contracted(call, total, {tensors[i], terms[i]}, needed);
  }
  total.keep(call, result);
  return permute(total.x, total.axes(result));
}

/// Minus infinity where a query would see a later key, and 0 elsewhere.
template <Variable V>
V causal_bias(const Call<V>& call, Index queries, Index keys) {
  const V later = greater(diagonal_numbers(call, queries, keys), call.filled(0));
  return combine(elementwise::Binary::masked, call.filled(-HUGE_VAL), later);
}

template <Variable V>
void add_product_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("matmul mm bmm", "input other mat2", [](In call) -> Out {
    return product(call, call.input(), call.tensor(call.has("other") ? "other" : "mat2"));
  });
  table.add("addmm baddbmm", "input mat1 mat2 batch1 batch2 beta alpha", [](In call) -> Out {
    const std::string factor = call.op() == "addmm" ? "mat" : "batch";
    if (factor == "mat" && call.number("alpha", 1) == 1 && call.number("beta", 1) == 1) {
      const V x = call.tensor("mat1"), weight = call.tensor("mat2"), bias = call.input();
      call.across(x, -1);
      if (bias.shape() == Shape{weight.shape()[1]}) return linear(x, weight, bias, {.inputs_first = true});
    }
    const V y = scaled(product(call, call.tensor(factor + '1'), call.tensor(factor + '2')), call.number("alpha", 1));
    return call.number("beta", 1) == 0 ? y : y + scaled(call.input(), call.number("beta", 1));
  });
  table.add("outer", "input vec2", [](In call) -> Out { return unsqueezed(call.input(), 1) * call.tensor("vec2"); });
  table.add("einsum", "equation tensors", [](In call) -> Out { return einstein_sum(call); });
  table.add("scaled_dot_product_attention", "query key value attn_mask dropout_p is_causal scale enable_gqa",
            [](In call) -> Out {
              const V query = call.tensor("query");
              // Several heads of queries may share one of keys and values.
              const auto shared = [&](const V& x) {
                if (!call.flag("enable_gqa")) return x;
                const Index heads = x.shape().axis(-3);
                return repeated(x, heads, query.shape()[query.shape().axis(-3)] / x.shape()[heads], true);
              };
              const V key = shared(call.tensor("key")), value = shared(call.tensor("value"));
              const Index queries = query.shape()[query.shape().axis(-2)], keys = key.shape()[call.across(key, -2)];
              AttentionOptions<V> options{.dropout = call.number("dropout_p", 0),
                                          .bias = call.optional_tensor("attn_mask")};
              if (options.dropout != 0) call.site_rate(options.dropout);
              if (call.has("scale")) options.scale = call.number("scale");
              if (call.flag("is_causal")) options.bias = causal_bias(call, queries, keys);
              return attention(query, key, value, call.tracing().pass, options);
            });
}

}  // namespace mcdrop::imported
