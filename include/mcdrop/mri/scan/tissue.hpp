#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

struct IntensityRange {
  double low = 0, high = 0;
};

/// The range of the values without the share `tail` of them at each end.
inline IntensityRange robust_range(std::vector<float> values, double tail) {
  if (std::isnan(tail) || tail < 0 || tail >= 0.5)
    fail<ArgumentError>("robust_range: expected a tail in [0, 0.5), got ", tail);
  if (values.empty()) return {};
  const auto outliers = static_cast<Index>(tail * (values.size() - 1));
  std::ranges::nth_element(values, values.begin() + outliers);
  const double low = values[outliers];
  const auto high = values.end() - 1 - outliers;
  std::ranges::nth_element(values, high);
  return {low, *high};
}

inline IntensityRange robust_range(const Scan& scan, double tail) {
  return robust_range({scan.voxels.values().begin(), scan.voxels.values().end()}, tail);
}

/// What lies above a tenth of the way from the scan's 2nd percentile to its 98th is taken for tissue. So dark bone and
/// suppressed fluid count as air.
inline double tissue_threshold(const Scan& scan) {
  const auto [low, high] = robust_range(scan, 0.02);
  return low + 0.1 * (high - low);
}

/// Which voxels of a scan are tissue.
struct TissueMask {
  std::vector<bool> inside;
  std::optional<double> threshold{};  ///< None if a mask decided.

  /// The values on tissue in one plane of the scan, or of a map that lies on it.
  std::vector<float> select(const Scan& map, Index plane) const {
    const std::span<const float> values = map.plane(plane);
    std::vector<float> selected;
    for (Index i = 0; i < std::ssize(values); ++i) {
      if (inside[plane * std::ssize(values) + i]) selected.push_back(values[i]);
    }
    return selected;
  }
};

inline TissueMask brighter_than(double threshold, const Scan& scan) {
  TissueMask tissue{std::vector<bool>(scan.voxels.size()), threshold};
  for (Index i = 0; i < scan.voxels.size(); ++i) tissue.inside[i] = scan.voxels[i] > threshold;
  return tissue;
}

/// The tissue is where the mask is not 0. A mask of one volume serves all of the scan's.
inline TissueMask marked_in(const Scan& mask, const Scan& scan) {
  TissueMask tissue{std::vector<bool>(scan.voxels.size())};
  for (Index i = 0; i < scan.voxels.size(); ++i) tissue.inside[i] = mask.voxels[i % mask.voxels.size()] != 0;
  return tissue;
}

}  // namespace mcdrop::mri
