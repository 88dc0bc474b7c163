#pragma once

// The voxel of a spectrum on the subject's images: its tissue fractions, and its mask.

#include <Eigen/Core>
#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "mcdrop/io/imaging/scan.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"

namespace mcdrop::mrs {

/// A volume whose place in the scanner is known, in any orientation.
class PlacedImage {
 public:
  /// Reads a NIfTI file. It throws for one that has no position, or that has been moved to a template's space.
  explicit PlacedImage(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  bool is_blank() const {
    return std::ranges::all_of(scan_.voxels.values(), [](float value) { return value <= 0; });
  }

  /// The value of the voxel that holds a point, which is in the frame of `VoxelBox`, if one does.
  std::optional<float> at(const Eigen::Vector3d& mm) const;

  /// The mean value within a box. It throws if the box reaches outside the image.
  double mean_in(const VoxelBox& box) const;

  /// An image on the same grid that is 1 where a voxel's centre lies in the box, and 0 elsewhere.
  imaging::Scan mask_of(const VoxelBox& box) const;

 private:
  std::filesystem::path path_;
  imaging::Scan scan_;
  Eigen::Matrix4d to_mm_, to_index_;
};

/// The voxel of an acquisition. It throws if the header did not give one.
const VoxelBox& required_voxel(const Acquisition& acquisition);

/// The shares of a voxel in the probability maps of grey matter, white matter and CSF, as FSL and SPM write them. They
/// are scaled to add up to 1. It throws if under half of the voxel lies in the segmented brain, if a map is blank,
/// or if its name is that of another tissue.
TissueFractions tissue_in(const VoxelBox& voxel, const std::vector<PlacedImage>& maps);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/study/tissue_maps_impl.hpp"
#endif
