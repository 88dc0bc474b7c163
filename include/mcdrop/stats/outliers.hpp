#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace mcdrop {

/// The median of at least one value.
inline double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// How far each value lies from the median, with its sign, in spreads. The spread is 1.4826 times the median absolute
/// deviation, which is the SD of normal data. It is at least `least_spread`, since a few values may agree by chance.
inline std::vector<double> robust_scores(std::vector<double> values, double least_spread) {
  if (values.empty()) return values;
  const double centre = median_of(values);
  std::vector<double> distances(values.size());
  std::ranges::transform(values, distances.begin(), [&](double value) { return std::abs(value - centre); });
  const double spread = std::max(1.4826 * median_of(distances), least_spread);
  for (double& value : values) value = (value - centre) / spread;
  return values;
}

}  // namespace mcdrop
