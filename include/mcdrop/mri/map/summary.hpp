#pragma once

#include <algorithm>

#include "mcdrop/mri/map/maps.hpp"

namespace mcdrop::mri {

/// A scan's maps in a few figures, none of which depends on the scanner's gain.
struct Summary {
  /// In bits: means over the slices that are not constant.
  double entropy_image = 0, entropy_sd = 0, mutual_information = 0;
  /// Means over the slices, weighted by their tissue. The SD is in units of each slice's own SD.
  double tissue_mutual_information = 0, tissue_mean_sd_z = 0;
  Index tissue_voxels = 0;
};

inline Summary summary_of(const Maps& maps) {
  Summary sum;
  Index slices = 0;
  for (const SliceFigures& slice : maps.figures) {
    const Information& whole = slice.whole.information;
    if (whole.entropy_x == 0) continue;
    ++slices;
    sum.entropy_image += whole.entropy_x;
    sum.entropy_sd += whole.entropy_y;
    sum.mutual_information += whole.mutual;
    sum.tissue_mutual_information += slice.tissue.information.mutual * slice.tissue.voxels;
    sum.tissue_mean_sd_z += slice.tissue_mean_sd_z * slice.tissue.voxels;
    sum.tissue_voxels += slice.tissue.voxels;
  }
  const double count = std::max<Index>(slices, 1), voxels = std::max<Index>(sum.tissue_voxels, 1);
  return {sum.entropy_image / count,      sum.entropy_sd / count,
          sum.mutual_information / count, sum.tissue_mutual_information / voxels,
          sum.tissue_mean_sd_z / voxels,  sum.tissue_voxels};
}

}  // namespace mcdrop::mri
