#pragma once

// Attention, one head at a time. A tile of queries stays in the L1 cache from its scores to its results.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/cpu/rows/norms.hpp"
#include "mcdrop/backend/cpu/transpose.hpp"

namespace mcdrop::cpu {

/// result(row, column) = the sum over the steps of factors[row][step] times data[step][column], for whole vectors.
template <int W, Packing P, class Factors, class Store>
MCDROP_INLINE inline void multiply_few_rows(const Factors& factors, Pitched<float> data, Index steps, Index columns,
                                            Store store) {
  for_each_tile<W>(round_up(columns, W), [&]<int Vectors>(Index column) MCDROP_INLINE {
    product_tile<W, tile_rows<W>, Vectors, P>(
        steps, [&](Index step) MCDROP_INLINE { return data[step] + column; },
        [&](int row, Index step) MCDROP_INLINE { return factors[row][step]; },
        [&](int row, int j, const Floats<W>& sum) MCDROP_INLINE { store(row, column + j * W, sum); });
  });
}

/// The tokens of one example that take part.
struct AttendedTokens {
  std::vector<Index> queries;
  /// The token to read for each key, up to the last readable one. An unreadable key, such as padding, is replaced by a
  /// readable one and gets weight 0.
  std::vector<Index> keys;

  AttendedTokens(const RowAttention<float>& all, Index example) {
    for (Index i = 0; i < all.queries; ++i) {
      if (all.wanted[example * all.queries + i]) queries.push_back(i);
    }
    for (Index j = 0; j < all.keys; ++j) {
      if (all.readable[example * all.keys + j]) keys.resize(j + 1, j);
    }
  }
};

/// With `Packing::halves`, both products are in bfloat16. A word then pairs two features, or two keys, that lie W
/// apart, so the features must fill whole pairs of vectors.
template <int W, Packing P>
MCDROP_INLINE inline void attend_head(const RowAttention<float>& all, const AttendedTokens& tokens,
                                      const RowMasks& masks, Index example, Index head, float* y) {
  using F = Floats<W>;
  constexpr Index height = tile_rows<W>, each = P == Packing::halves ? 2 : 1;
  const Index count = std::ssize(tokens.keys), pitch = round_up(count, W), width = all.value_features;
  const Index feature_words = all.features / each,
              key_words = count / (each * W) * W + std::min<Index>(count % (each * W), W);
  const auto token = [&](auto* array, Index length, Index features, Index i)
                         MCDROP_INLINE { return array + ((example * length + i) * all.heads + head) * features; };
  // A token's features as words. Halves are written to row `row` of `paired`.
  const Pitched<float> paired{scratch<struct Paired>(each > 1 ? std::max(count, height) * feature_words : 0),
                              feature_words};
  const auto in_words = [&](const float* from, Index row) MCDROP_INLINE -> const float* {
    for (Index i = 0; each > 1 && i < feature_words; i += W)
      as_halves(F::load(from + 2 * i), F::load(from + 2 * i + W)).store(paired[row] + i);
    return each > 1 ? paired[row] : from;
  };
  const Pitched<float> keys{scratch<struct Keys>(feature_words * pitch), pitch},
      scores{scratch<struct Scores>(height * pitch), pitch};
  const Pitched<float> values{scratch<struct Values>(count * round_up(width, W)), round_up(width, W)};
  const auto key = [&](Index j) MCDROP_INLINE { return token(all.key, all.keys, all.features, tokens.keys[j]); };
  for (Index j = 0; each > 1 && j < count; ++j) in_words(key(j), j);
  for (Index k = 0; k < feature_words; k += 4)
    transpose_four<W>([&](Index j) MCDROP_INLINE { return each > 1 ? paired[j] : key(j); }, count, k, feature_words,
                      keys);
  for (Index word = 0; word < key_words; ++word) {
    const Index j = word / W * each * W + word % W;
    const float *first = token(all.value, all.keys, width, tokens.keys[j]),
                *second = token(all.value, all.keys, width, tokens.keys[j + W < count ? j + W : j]);
    for (Index i = 0; i < width; i += W)
      (each > 1 ? as_halves(F::load(first + i), F::load(second + i)) : F::load(first + i)).store(values[word] + i);
  }
  const auto& strides = all.bias.strides;
  for (Index top = 0; top < std::ssize(tokens.queries); top += height) {
    const Index rows = std::min(height, std::ssize(tokens.queries) - top);
    const auto query = [&](Index row) MCDROP_INLINE { return tokens.queries[top + std::min(row, rows - 1)]; };
    const auto queries = unrolled<height>([&](Index row) MCDROP_INLINE {
      return in_words(token(all.query, all.queries, all.features, query(row)), row);
    });
    multiply_few_rows<W, P>(queries, keys, feature_words, count, [&](int row, Index j, const F& sum) MCDROP_INLINE {
      (sum * all.scale).store(scores[row] + j);
    });
    // Each stage of the softmax runs over all rows before the next, which hides the latency of a row's maximum and sum.
    std::array<float, height> peaks, factors;
    for (Index row = 0; row < rows; ++row) {
      const float* bias =
          all.bias.data ? all.bias.data + example * strides[0] + head * strides[1] + query(row) * strides[2] : nullptr;
      F peak = std::numeric_limits<float>::lowest();
      for_each_vector<W>(count, [&](Index j, Index lanes) MCDROP_INLINE {
        F score = bias ? F::load(scores[row] + j) + F::load(bias + j) : F::load(scores[row] + j);
        if (lanes < W) score = if_greater(F(1.0F).first(lanes), 0.0F, score, -INFINITY);
        peak = max(score, peak), score.store(scores[row] + j);
      });
      peaks[row] = peak.greatest();
    }
    for (Index row = 0; row < rows; ++row) {
      F total;
      masks.with_mask<W>(example, (head * all.queries + query(row)) * all.keys, [&](const auto& drop) MCDROP_INLINE {
        const auto weight = [&](Index j) MCDROP_INLINE {
          const F exponential = Functions<W>::exp_term(F::load(scores[row] + j) - peaks[row]);
          total = total + exponential;
          return drop(exponential);
        };
        for (Index j = 0; j < pitch; j += each * W) {
          const F first = weight(j);
          (each > 1 ? as_halves(first, j + W < pitch ? weight(j + W) : F()) : first).store(scores[row] + j / each);
        }
      });
      factors[row] = 1 / std::max(total.sum(), 0.5F);  // The sum is at least 1, unless every score is minus infinity.
    }
    const auto weights = unrolled<height>([&](Index row) MCDROP_INLINE { return scores[std::min(row, rows - 1)]; });
    const auto results =
        unrolled<height>([&](Index row) MCDROP_INLINE { return token(y, all.queries, width, query(row)); });
    multiply_few_rows<W, P>(weights, values, key_words, width, [&](int row, Index i, const F& sum) MCDROP_INLINE {
      if (row < rows) (sum * factors[row]).store(results[row] + i, width - i);
    });
  }
}

inline void attend(const RowAttention<float>& all, float* y) {
  const RowMasks masks(all.dropout, all.examples);
  std::vector<AttendedTokens> tokens;
  tokens.reserve(all.examples);
  for (Index n = 0; n < all.examples; ++n) tokens.emplace_back(all, n);
  const bool has_halves = multiplies_halves() && all.features % (2 * max_width) == 0;
  for_each_plane(all.examples, all.heads, all.queries * all.keys * all.features / 8,
                 [&]<int W>(Index n, Index head) MCDROP_INLINE {
                   if (tokens[n].queries.empty()) return;
                   if constexpr (W == max_width) {
                     if (has_halves && all.may_round[n])
                       return attend_head<W, Packing::halves>(all, tokens[n], masks, n, head, y);
                   }
                   attend_head<W, Packing::floats>(all, tokens[n], masks, n, head, y);
                 });
}

}  // namespace mcdrop::cpu
