#pragma once

#include <Eigen/LU>

#include "mcdrop/mri/scan/axes.hpp"

namespace mcdrop::mri {

namespace detail {

using VoxelMap = Eigen::Matrix<Index, 3, 4>;

/// From the voxel indices of `scan` to those of `mask`. Throws unless both lie on the same grid.
inline VoxelMap voxel_map(const Scan& scan, const Scan& mask) {
  const Placement &from = scan.geometry.placement(), &to = mask.geometry.placement();
  Eigen::Matrix4d exact = Eigen::Matrix4d::Identity();
  if (from.code > 0 && to.code > 0 && from != to) exact = to.matrix.inverse() * from.matrix;
  const Eigen::Matrix4d rounded = exact.array().round();
  const Eigen::Array3d last(mask.width() - 1, mask.height() - 1, mask.slices() - 1);
  bool fits = scan.voxels.size() / scan.volumes == mask.voxels.size() / mask.volumes;
  for (int n = 0; n < 8; ++n) {
    const Eigen::Vector4d corner(n % 2 * (scan.width() - 1), n / 2 % 2 * (scan.height() - 1),
                                 (n >> 2) * (scan.slices() - 1), 1);
    const Eigen::Array3d at = (rounded * corner).head<3>();
    fits = fits && ((exact - rounded) * corner).norm() < 0.25 && (at == 0 || at == last).all();
  }
  if (!fits || (mask.volumes != 1 && mask.volumes != scan.volumes)) {
    fail<ShapeError>("the mask, of shape ", mask.voxels.shape(), ", does not lie on the scan, of shape ",
                     scan.voxels.shape(), "; resample it to the scan's grid");
  }
  return rounded.topRows<3>().cast<Index>();
}

}  // namespace detail

/// The mask in the axis order and directions of `scan`, which may differ from its own. It has one volume, or as many as
/// the scan.
inline Scan mask_on(const Scan& scan, const Scan& mask) {
  validate(mask);
  const detail::VoxelMap map = detail::voxel_map(scan, mask);
  const Index plane = mask.width() * mask.height();
  const auto offset = [&](int axis) { return map(0, axis) + map(1, axis) * mask.width() + map(2, axis) * plane; };
  const Extents strides{offset(0), offset(1), offset(2), plane * mask.slices()};
  return {gather(mask.voxels.data() + offset(3), {scan.width(), scan.height(), scan.slices(), mask.volumes}, strides),
          mask.volumes, scan.geometry};
}

}  // namespace mcdrop::mri
