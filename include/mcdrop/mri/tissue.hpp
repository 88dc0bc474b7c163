#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/mri/scan.hpp"

namespace mcdrop::mri {

/// A range of intensities.
struct Window {
  double low = 0, high = 0;
};

/// The range of the values without the share `tail` of them at each end.
inline Window robust_window(std::vector<float> values, double tail) {
  if (std::isnan(tail) || tail < 0 || tail >= 0.5)
    fail<ArgumentError>("robust_window: expected a tail in [0, 0.5), got ", tail);
  if (values.empty()) return {};
  const auto outliers = static_cast<Index>(tail * (values.size() - 1));
  std::ranges::nth_element(values, values.begin() + outliers);
  const double low = values[outliers];
  const auto high = values.end() - 1 - outliers;
  std::ranges::nth_element(values, high);
  return {low, *high};
}

inline Window robust_window(const Scan& scan, double tail) {
  return robust_window({scan.voxels.values().begin(), scan.voxels.values().end()}, tail);
}

/// Tells tissue from air by intensity alone, so dark bone and suppressed fluid count as air.
struct Tissue {
  double threshold = 0;

  bool contains(float intensity) const { return intensity > threshold; }

  /// Those of `values` that lie on the tissue of `image`.
  std::vector<float> select(std::span<const float> image, std::span<const float> values) const {
    std::vector<float> selected;
    for (std::size_t i = 0; i < image.size(); ++i) {
      if (contains(image[i])) selected.push_back(values[i]);
    }
    return selected;
  }
};

/// What lies above a tenth of the way from the scan's 2nd percentile to its 98th.
inline Tissue tissue_of(const Scan& scan) {
  const auto [low, high] = robust_window(scan, 0.02);
  return {low + 0.1 * (high - low)};
}

}  // namespace mcdrop::mri
