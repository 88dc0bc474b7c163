#pragma once

// Softmax, residual sums and layer norm along the last axis. A row stays in the L1 cache while it is swept two or three
// times.

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "mcdrop/backend/cpu/functions.hpp"
#include "mcdrop/backend/row_kernels.hpp"

namespace mcdrop::cpu {

template <int W>
MCDROP_INLINE inline void softmax_row(SoftmaxForm form, const float* x, Index length, float* y) {
  using F = Floats<W>;
  constexpr float lowest = std::numeric_limits<float>::lowest();
  F peaks = form == SoftmaxForm::weights ? lowest : x[0], totals;
  Index whole = 0;
  for (; whole + W <= length; whole += W) peaks = max(peaks, F::load(x + whole));
  float peak = peaks.greatest();
  for (Index i = whole; i < length; ++i) peak = std::max(peak, x[i]);

  const bool logarithms = form == SoftmaxForm::logarithms;
  for_each_vector<W>(length, [&](Index i, Index lanes) MCDROP_INLINE {
    const F shifted = F::load(x + i) - peak, exponentials = Functions<W>::exp(shifted);
    totals = totals + exponentials.first(lanes);
    (logarithms ? shifted : exponentials).store(y + i, lanes);
  });
  // The sum is at least 1, unless every score is minus infinity.
  const float total = std::max(totals.sum(), 0.5F);
  const F scale = logarithms ? 1 : 1 / total, shift = logarithms ? -std::log(total) : 0;
  generate<W>(y, length, [&](Index i) MCDROP_INLINE { return mul_add(F::load(y + i), scale, shift); });
}

/// The weight and the bias are both null, or neither is.
template <int W>
MCDROP_INLINE inline void normalise_row(float epsilon, const float* x, Index length, const float* weight,
                                        const float* bias, float* y) {
  using F = Floats<W>;
  const auto mean_of = [&](auto term) MCDROP_INLINE {
    F totals;
    for_each_vector<W>(
        length, [&](Index i, Index lanes) MCDROP_INLINE { totals = totals + term(F::load(x + i)).first(lanes); });
    return totals.sum() / static_cast<float>(length);
  };
  // Sums of the distances from the first element do not cancel, however far the mean lies from 0.
  const F origin = x[0], mean = origin + mean_of([&](const F& some) MCDROP_INLINE { return some - origin; });
  const F scale =
      1 / std::sqrt(epsilon + mean_of([&](const F& some) MCDROP_INLINE { return (some - mean) * (some - mean); }));
  generate<W>(y, length, [&](Index i) MCDROP_INLINE {
    const F standard = (F::load(x + i) - mean) * scale;
    return weight ? mul_add(standard, F::load(weight + i), F::load(bias + i)) : standard;
  });
}

/// The masks of an optional dropout, for each example of a batch.
class RowMasks {
 public:
  RowMasks(const std::optional<RowDropout>& dropout, Index examples) {
    if (!dropout) return;
    gain_ = static_cast<float>(dropout->site.gain()), examples_per_mask_ = dropout->draws.examples_per_mask();
    for (Index n = 0; n < examples; n += examples_per_mask_) masks_.push_back(dropout->draws.mask(dropout->site, n));
  }

  /// Calls use(drop), where drop(x) applies the example's mask to consecutive vectors, starting at `unit`.
  template <int W, class Use>
  MCDROP_INLINE void with_mask(Index example, Index unit, Use use) const {
    if (masks_.empty()) return use([](const Floats<W>& x) MCDROP_INLINE { return x; });
    MaskCursor<W> masked(masks_[example / examples_per_mask_], unit);
    use([&, gain = Floats<W>(gain_)](const Floats<W>& x) MCDROP_INLINE { return masked(x * gain, W); });
  }

 private:
  std::vector<Mask> masks_;
  Index examples_per_mask_ = 1;
  float gain_ = 1;
};

inline void add_rows(const RowSum<float>& sum, float* y) {
  if (sum.rows.empty()) return;
  const RowMasks masks(sum.dropout, sum.rows.back() / sum.rows_per_example + 1);
  for_each_plane(1, std::ssize(sum.rows), 2 * sum.length, [&, y]<int W>(Index, Index item) MCDROP_INLINE {
    const Index row = sum.rows[item], length = sum.length;
    const float *x = sum.x + row * length, *other = sum.other + row * length;
    float* out = y + row * length;
    masks.with_mask<W>(
        row / sum.rows_per_example, row % sum.rows_per_example * length, [=](const auto& drop) MCDROP_INLINE {
          generate<W>(out, length,
                      [&](Index i) MCDROP_INLINE { return drop(Floats<W>::load(x + i)) + Floats<W>::load(other + i); });
        });
    if (sum.epsilon) normalise_row<W>(*sum.epsilon, out, length, sum.weight, sum.bias, out);
  });
}

inline void softmax_rows(const Shape& rows, SoftmaxForm form, const float* x, float* y) {
  const Index length = rows[1];
  for_each_plane(1, rows[0], 4 * length, [=]<int W>(Index, Index row) MCDROP_INLINE {
    softmax_row<W>(form, x + row * length, length, y + row * length);
  });
}

inline void normalise_rows(const Shape& rows, float epsilon, const float* x, const float* weight, const float* bias,
                           float* y) {
  const Index length = rows[1];
  for_each_plane(1, rows[0], length, [=]<int W>(Index, Index row) MCDROP_INLINE {
    normalise_row<W>(epsilon, x + row * length, length, weight, bias, y + row * length);
  });
}

}  // namespace mcdrop::cpu
