#pragma once

// Which part of a scan the network sees. A slice is z-scored as a whole, and so is every channel inside the network, so
// a blank border or one wild voxel would change the maps everywhere.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/mri/scan/border.hpp"
#include "mcdrop/mri/scan/normalisation.hpp"

namespace mcdrop::mri {

struct IntensityRange {
  double low = 0, high = 0;

  double clamp(double value) const { return std::clamp(value, low, high); }
};

/// The range of the values without the share `tail` of them at each end. It reorders them.
inline IntensityRange robust_range(std::span<float> values, double tail) {
  if (!(tail >= 0 && tail < 0.5)) fail<ArgumentError>("robust_range: expected a tail in [0, 0.5), got ", tail);
  if (values.empty()) return {};
  const auto outliers = static_cast<Index>(tail * (values.size() - 1));
  std::ranges::nth_element(values, values.begin() + outliers);
  const double low = values[outliers];
  const auto high = values.end() - 1 - outliers;
  std::ranges::nth_element(values, high);
  return {low, *high};
}

inline IntensityRange robust_range(std::vector<float>&& values, double tail) {
  return robust_range(std::span(values), tail);
}

/// The range without the top and bottom thousandth, or two values in each of the `planes` if that is more.
inline IntensityRange bulk_of(std::span<float> values, Index planes) {
  return robust_range(values, std::clamp((2.0 * planes + 1) / std::max<double>(values.size(), 1), 0.001, 0.1));
}

/// Whether a value lies further from the bulk than twice its range.
inline bool is_extreme(double value, const IntensityRange& bulk) {
  return std::abs(value - bulk.clamp(value)) > 2 * (bulk.high - bulk.low);
}

struct Framing {
  Box box;
  std::optional<IntensityRange> bulk{};  ///< The whole scan's `bulk_of`. Without it, no voxel is extreme.
  double tissue_threshold = 0;

  /// The voxels of a plane within the box, row by row. Those that are extreme both for the scan and for this plane are
  /// put at the nearer end of the plane's bulk.
  std::vector<float> cut(const Scan& scan, Index plane) const {
    std::vector<float> values;
    values.reserve(box.width() * box.height());
    for (Index j = box.top; j < box.bottom; ++j) {
      const auto row = scan.plane(plane).subspan(j * scan.width() + box.left, box.width());
      values.insert(values.end(), row.begin(), row.end());
    }
    if (!bulk) return values;
    const auto [least, most] = std::ranges::minmax(values);
    if (!is_extreme(least, *bulk) && !is_extreme(most, *bulk)) return values;
    std::vector<float> copy = values;
    const IntensityRange own = bulk_of(copy, 1);
    for (float& value : values) value = is_extreme(value, *bulk) && is_extreme(value, own) ? own.clamp(value) : value;
    return values;
  }
};

/// Tissue is what lies above a tenth of the way from the 2nd percentile to the 98th, so dark bone and suppressed fluid
/// count as air. The percentiles leave out the border and constant slices.
inline Framing framing_of(const Scan& scan) {
  Framing framing{inside_border(scan)};
  std::vector<float> values;
  values.reserve(scan.planes() * framing.box.width() * framing.box.height());
  Index planes = 0;
  for (Index n = 0; n < scan.planes(); ++n) {
    const std::vector<float> plane = framing.cut(scan, n);
    if (is_constant(plane)) continue;
    values.insert(values.end(), plane.begin(), plane.end());
    ++planes;
  }
  if (const IntensityRange bulk = bulk_of(values, planes); bulk.low < bulk.high) framing.bulk = bulk;
  const auto [low, high] = robust_range(std::span(values), 0.02);
  framing.tissue_threshold = low + 0.1 * (high - low);
  return framing;
}

}  // namespace mcdrop::mri
