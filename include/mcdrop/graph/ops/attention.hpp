#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/matrix_product.hpp"
#include "mcdrop/graph/ops/softmax.hpp"

namespace mcdrop {
namespace ops {

/// Scaled dot-product attention. Its inputs are the queries, keys and values, and an optional bias on the scores.
struct Attention {
  static constexpr auto name = "attention";
  double scale;
  std::optional<DropoutSite> site;  ///< The dropout of the attention weights.

  Traits traits() const { return {.dropout = site}; }

  static Shape shape(const Shape& query, const Shape& key, const Shape& value, const std::optional<Shape>& bias = {}) {
    const Shape scores = product_shape(query, key, true);
    const Index rank = std::max(scores.rank(), bias.value_or(scores).rank());
    return product_shape(broadcast(with_rank(scores, rank), with_rank(bias.value_or(scores), rank)), value, false);
  }

  template <Variable V>
  V lower(std::span<const V> inputs) const {
    const V scores = matmul(inputs[0] * scale, inputs[1], true);
    const V weights = softmax(inputs.size() > 3 ? scores + inputs[3] : scores, -1, SoftmaxForm::weights);
    return matmul(dropout(weights, site), inputs[2]);
  }
};

}  // namespace ops

template <Variable V>
struct AttentionOptions {
  double dropout = 0;             ///< The rate at which attention weights are dropped. At 0 there is no dropout site.
  std::optional<double> scale{};  ///< The factor on the scores: by default 1 / sqrt(features).
  std::optional<V> bias{};        ///< Added to the scores. A query whose scores are all minus infinity gives 0.
};

/// Scaled dot-product attention (Vaswani et al. 2017) on tensors of shape (..., tokens, features).
template <Variable V>
V attention(const V& query, const V& key, const V& value, const Pass& pass, const AttentionOptions<V>& options = {}) {
  const auto features = static_cast<double>(query.shape()[query.shape().axis(-1)]);
  const ops::Attention op{options.scale.value_or(1 / std::sqrt(features)),
                          options.dropout == 0 ? std::nullopt : next_site(query.graph(), options.dropout, pass)};
  return options.bias ? record(op, query, key, value, *options.bias) : record(op, query, key, value);
}

}  // namespace mcdrop
