#pragma once

// Entropy and mutual information, in bits, estimated from histograms.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// Equal bins over [low, high]. As in NumPy, a bin holds its lower edge, and the last holds both of its edges.
struct Bins {
  double low = 0, high = 0;
  Index count = 1;

  double edge(Index i) const { return low + i * ((high - low) / count); }

  /// The bin of a value in [low, high].
  Index operator()(double value) const {
    if (low == high) return 0;
    const Index i = std::min(static_cast<Index>((value - low) / (high - low) * count), count - 1);
    if (value < edge(i)) return i - 1;  // Rounding can put the estimate one bin off.
    return i + 1 < count && value >= edge(i + 1) ? i + 1 : i;
  }
};

/// Bins from the least of the values to the greatest.
Bins bins_over(const std::ranges::random_access_range auto& values, Index count) {
  if (count < 1) fail<ArgumentError>("histogram: expected at least 1 bin, got ", count);
  if (std::ranges::empty(values)) return {.count = count};
  for (const double value : values) {
    if (!std::isfinite(value)) fail<ArgumentError>("histogram: expected finite values, got ", value);
  }
  const auto [low, high] = std::ranges::minmax(values);
  return {static_cast<double>(low), static_cast<double>(high), count};
}

/// How often the pairs (x, y) fall in each pair of bins.
struct JointHistogram {
  Bins x, y;
  std::vector<Index> counts;  ///< Row-major, with a row for each bin of x.

  Index operator()(Index i, Index j) const { return counts[i * y.count + j]; }

  std::vector<Index> x_counts() const {
    std::vector<Index> sums(x.count);
    for (Index cell = 0; cell < std::ssize(counts); ++cell) sums[cell / y.count] += counts[cell];
    return sums;
  }

  std::vector<Index> y_counts() const {
    std::vector<Index> sums(y.count);
    for (Index cell = 0; cell < std::ssize(counts); ++cell) sums[cell % y.count] += counts[cell];
    return sums;
  }
};

/// The histogram of the pairs (x[i], y[i]), with `bins` bins over the range of each.
JointHistogram joint_histogram(const std::ranges::random_access_range auto& x,
                               const std::ranges::random_access_range auto& y, Index bins) {
  if (std::size(x) != std::size(y)) {
    fail<ShapeError>("histogram: expected as many values of y as of x, got ", std::size(y), " and ", std::size(x));
  }
  JointHistogram histogram{bins_over(x, bins), bins_over(y, bins), std::vector<Index>(Shape{bins, bins}.size())};
  for (Index i = 0; i < std::ssize(x); ++i) ++histogram.counts[histogram.x(x[i]) * bins + histogram.y(y[i])];
  return histogram;
}

/// -sum of p log2 p, where p are the counts over their total. No counts at all have entropy 0.
inline double entropy(std::span<const Index> counts) {
  const double total = std::reduce(counts.begin(), counts.end());
  double bits = 0;
  for (const Index count : counts) {
    if (count > 0) bits += count / total * std::log2(total / count);
  }
  return bits;
}

struct Information {
  double entropy_x = 0, entropy_y = 0, mutual = 0;

  /// The share of y's entropy that x explains, from 0 to 1. It is 0 for a constant y.
  double explained() const { return entropy_y > 0 ? mutual / entropy_y : 0; }
};

/// H(x), H(y), and I(x; y) = H(x) + H(y) - H(x, y).
inline Information information(const JointHistogram& histogram) {
  const double x = entropy(histogram.x_counts());
  const double y = entropy(histogram.y_counts());
  return {x, y, std::clamp(x + y - entropy(histogram.counts), 0.0, std::min(x, y))};  // The clamp undoes rounding.
}

inline double mutual_information(const JointHistogram& histogram) { return information(histogram).mutual; }

}  // namespace mcdrop
