#pragma once

#include <algorithm>
#include <cmath>

#include "mcdrop/mri/map/maps.hpp"

namespace mcdrop::mri {

/// A scan's maps in a few figures, none of which depends on the scanner's gain.
struct Summary {
  /// In bits: means over the slices that are not constant.
  double entropy_image = 0, entropy_sd = 0, mutual_information = 0;
  /// Means over the slices, weighted by their tissue. The SD is in units of the SD of each slice's tissue.
  double tissue_mutual_information = 0, tissue_mean_sd_z = 0;
  Index tissue_voxels = 0;
  double relative_error = 0;  ///< Of the model's output with dropout off, as `relative_error` defines it.
  Index constant_slices = 0;  ///< In all volumes.
  double background = 0;      ///< The mean magnitude of the air over that of the tissue. Ghosts and noise raise it.
  double stripes = 0;         ///< The greatest of the slices' `Residuals::stripes`.
};

inline Summary summary_of(const Maps& maps) {
  Summary sum;
  Residuals all;
  for (const SliceFigures& slice : maps.figures) {
    all.squared_error += slice.residuals.squared_error;
    all.squared_image += slice.residuals.squared_image;
    const Information& whole = slice.whole.information;
    if (whole.entropy_x == 0) {
      ++sum.constant_slices;
      continue;
    }
    sum.entropy_image += whole.entropy_x;
    sum.entropy_sd += whole.entropy_y;
    sum.mutual_information += whole.mutual;
    sum.tissue_mutual_information += slice.tissue.information.mutual * slice.tissue.voxels;
    sum.tissue_mean_sd_z += slice.tissue_mean_sd_z * slice.tissue.voxels;
    sum.tissue_voxels += slice.tissue.voxels;
    sum.stripes = std::max(sum.stripes, slice.residuals.stripes);
    all.tissue += slice.residuals.tissue;
    all.air += slice.residuals.air;
    all.air_voxels += slice.residuals.air_voxels;
  }
  const auto ratio = [](double a, double b) { return b > 0 ? a / b : 0; };
  for (double* mean : {&sum.entropy_image, &sum.entropy_sd, &sum.mutual_information}) {
    *mean = ratio(*mean, std::ssize(maps.figures) - sum.constant_slices);
  }
  for (double* mean : {&sum.tissue_mutual_information, &sum.tissue_mean_sd_z}) *mean = ratio(*mean, sum.tissue_voxels);
  sum.relative_error = std::sqrt(ratio(all.squared_error, all.squared_image));
  sum.background = ratio(ratio(all.air, all.air_voxels), ratio(all.tissue, sum.tissue_voxels));
  return sum;
}

}  // namespace mcdrop::mri
