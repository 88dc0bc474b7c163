#pragma once

// How a slice differs from the model's output with dropout off. Artefacts show here more than in the SD map.

#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mri/scan/tissue.hpp"

namespace mcdrop::mri {

/// Sums over one plane, in the scan's units.
struct Residuals {
  double squared_error = 0, squared_image = 0;  ///< Over all voxels.
  double tissue = 0, air = 0;                   ///< Sums of the image's magnitude. The border is in neither.
  Index air_voxels = 0;
  double stripes = 0;  ///< The residual's `spectral_peak`, or 0 for a plane with little tissue.
};

/// The greatest magnitude in the 2-D spectrum of a picture over the root mean square, both beyond 0.05 cycles a voxel.
/// It is about 3 for white noise, and far more for the stripes that a spike in k-space makes.
double spectral_peak(std::span<const float> picture, Index width);

inline Residuals residuals_of(const Scan& output, const Scan& image, const TissueMask& tissue, const Framing& framing,
                              Index plane) {
  Residuals sums;
  const std::span<const float> x = image.plane(plane), y = output.plane(plane);
  for (std::size_t i = 0; i < x.size(); ++i) {
    sums.squared_error += std::pow(double{y[i]} - x[i], 2);
    sums.squared_image += std::pow(double{x[i]}, 2);
  }
  std::vector<float> framed = framing.cut(image, plane);
  if (is_constant(framed)) return sums;
  float* value = framed.data();
  for (Index j = framing.box.top; j < framing.box.bottom; ++j) {
    for (Index i = j * image.width() + framing.box.left; i < j * image.width() + framing.box.right; ++i, ++value) {
      const bool inside = tissue.inside[plane * std::ssize(x) + i];
      (inside ? sums.tissue : sums.air) += std::abs(*value);
      sums.air_voxels += inside ? 0 : 1;
      *value -= y[i];
    }
  }
  if (sums.air_voxels < 0.9 * framed.size()) sums.stripes = spectral_peak(framed, framing.box.width());
  return sums;
}

}  // namespace mcdrop::mri

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/map/residuals_impl.hpp"
#endif
