#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/mri/scan/framing.hpp"

namespace mcdrop::mri {

/// Which voxels of a scan are tissue.
struct TissueMask {
  std::vector<bool> inside;
  std::optional<double> threshold{};  ///< The brightness threshold, or none if a mask was given.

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

/// The tissue lies within the framing's box. There it is where `mask` is not 0, or without a mask above the framing's
/// threshold. A mask of one volume serves all of the scan's.
inline TissueMask tissue_of(const Scan& scan, const Framing& framing, const std::optional<Scan>& mask = {}) {
  TissueMask tissue{std::vector<bool>(scan.voxels.size())};
  if (!mask) tissue.threshold = framing.tissue_threshold;
  for (Index n = 0; n < scan.planes(); ++n) {
    const std::span<const float> values = mask ? mask->plane(n % mask->planes()) : scan.plane(n);
    for (Index j = framing.box.top; j < framing.box.bottom; ++j) {
      for (Index i = j * scan.width() + framing.box.left; i < j * scan.width() + framing.box.right; ++i) {
        tissue.inside[n * std::ssize(values) + i] = mask ? values[i] != 0 : values[i] > framing.tissue_threshold;
      }
    }
  }
  return tissue;
}

}  // namespace mcdrop::mri
