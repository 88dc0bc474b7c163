#pragma once

#include <cmath>
#include <numeric>
#include <span>

#include "mcdrop/mri/map/residuals.hpp"
#include "mcdrop/stats/information.hpp"

namespace mcdrop::mri {

/// How an SD map relates to its image over some voxels. In the information, x is the image and y the map.
struct RegionFigures {
  Index voxels = 0;
  double mean_sd = 0;  ///< In the scan's units; 0 where there are no voxels.
  Information information;
};

inline RegionFigures region_figures(std::span<const float> sd, const JointHistogram& histogram) {
  const double mean_sd = sd.empty() ? 0 : std::accumulate(sd.begin(), sd.end(), 0.0) / sd.size();
  return {std::ssize(sd), mean_sd, information(histogram)};
}

/// A map's values on the tissue in one plane. They are clamped to their 1st and 99th percentile, since a few extreme
/// ones would squeeze all others into one bin.
inline std::vector<float> winsorised(const Scan& map, const TissueMask& tissue, Index plane) {
  std::vector<float> values = tissue.select(map, plane);
  const IntensityRange range = robust_range(std::vector(values), 0.01);
  for (float& value : values) value = range.clamp(value);
  return values;
}

/// The paper's figures for a whole slice, most of which is often air, and the same for its tissue.
struct SliceFigures {
  RegionFigures whole, tissue;
  /// The tissue's mean SD over the SD of its own voxels. The whole slice's SD would depend on how much air there is.
  double tissue_mean_sd_z = 0;
  Residuals residuals{};
};

inline SliceFigures slice_figures(const Scan& image, const Scan& sd, const TissueMask& tissue, Index plane,
                                  Index bins) {
  const std::vector<float> voxels = winsorised(image, tissue, plane);
  SliceFigures figures{
      region_figures(sd.plane(plane), joint_histogram(image.plane(plane), sd.plane(plane), bins)),
      region_figures(tissue.select(sd, plane), joint_histogram(voxels, winsorised(sd, tissue, plane), bins))};
  if (!is_constant(voxels)) figures.tissue_mean_sd_z = figures.tissue.mean_sd / normalisation_of(voxels).scale;
  return figures;
}

/// |estimate - truth| / |truth| in the Euclidean norm, over all voxels.
inline double relative_error(const Scan& estimate, const Scan& truth) {
  if (estimate.voxels.shape() != truth.voxels.shape()) {
    fail<ShapeError>("relative_error: expected shape ", truth.voxels.shape(), ", got ", estimate.voxels.shape());
  }
  double error = 0, norm = 0;
  for (Index i = 0; i < truth.voxels.size(); ++i) {
    const double value = truth.voxels[i];
    error += (estimate.voxels[i] - value) * (estimate.voxels[i] - value);
    norm += value * value;
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

}  // namespace mcdrop::mri
