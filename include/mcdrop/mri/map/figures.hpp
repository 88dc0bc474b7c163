#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "mcdrop/mri/scan/normalisation.hpp"
#include "mcdrop/mri/scan/scan.hpp"
#include "mcdrop/mri/scan/tissue.hpp"
#include "mcdrop/stats/information.hpp"

namespace mcdrop::mri {

/// How an SD map relates to its image over some voxels. In the histogram and the information, x is the image.
struct RegionFigures {
  Index voxels = 0;
  double mean_sd = 0;  ///< In the scan's units; 0 where there are no voxels.
  JointHistogram histogram;
  Information information;
};

inline RegionFigures region_figures(std::span<const float> image, std::span<const float> sd, Index bins) {
  JointHistogram histogram = joint_histogram(image, sd, bins);
  const Information bits = information(histogram);
  const double mean_sd = sd.empty() ? 0 : std::accumulate(sd.begin(), sd.end(), 0.0) / sd.size();
  return {std::ssize(sd), mean_sd, std::move(histogram), bits};
}

/// The paper's figures for a whole slice, most of which is often air, and the same for its tissue.
struct SliceFigures {
  RegionFigures whole, tissue;
  double tissue_mean_sd_z = 0;  ///< In the network's units, which are the slice's own SD.
};

inline SliceFigures slice_figures(const Scan& image, const Scan& sd, const TissueMask& tissue, Index plane,
                                  Index bins) {
  const auto x = image.plane(plane), y = sd.plane(plane);
  const Index first = plane * std::ssize(x);
  SliceFigures figures{region_figures(x, y, bins),
                       region_figures(tissue.select(x, first), tissue.select(y, first), bins)};
  figures.tissue_mean_sd_z = figures.tissue.mean_sd / normalisation_of(x).scale;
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
