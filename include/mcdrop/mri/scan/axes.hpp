#pragma once

// Scans whose slices do not lie along the third voxel axis.

#include <array>
#include <utility>

#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

/// Copies a strided array into a scan of `extents`. Voxel (i, j, k, volume) is read at `first` plus the dot product of
/// those indices with `strides`.
inline Tensor<float> gather(const float* first, const Extents& extents, const Extents& strides) {
  Tensor<float> voxels({extents[2] * extents[3], 1, extents[1], extents[0]});
  float* to = voxels.data();
  for (Index n = 0; n < voxels.shape().batch(); ++n) {
    const float* plane = first + n / extents[2] * strides[3] + n % extents[2] * strides[2];
    for (Index j = 0; j < extents[1]; ++j) {
      for (Index i = 0; i < extents[0]; ++i) *to++ = plane[j * strides[1] + i * strides[0]];
    }
  }
  return voxels;
}

/// The strides of values whose first axis runs fastest.
inline Extents strides_of(const Extents& extents) {
  return {1, extents[0], extents[0] * extents[1], extents[0] * extents[1] * extents[2]};
}

namespace detail {

/// order[i] is the old axis that becomes axis i.
using AxisOrder = std::array<int, 3>;

inline AxisOrder order_ending_in(int axis) {
  if (axis < 0 || axis > 2) fail<ArgumentError>("expected axis 0, 1 or 2, got ", axis);
  return {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis};
}

template <class T>
std::array<T, 4> permuted(const std::array<T, 4>& values, const AxisOrder& order) {
  return {values[order[0]], values[order[1]], values[order[2]], values[3]};
}

inline Geometry permuted(Geometry geometry, const AxisOrder& order) {
  geometry.spacing = permuted(geometry.spacing, order);
  for (Placement* placement : {&geometry.qform, &geometry.sform}) {
    const Eigen::Matrix4d old = placement->matrix;
    for (int axis = 0; axis < 3; ++axis) placement->matrix.col(axis) = old.col(order[axis]);
  }
  return geometry;
}

inline Scan permuted(const Scan& scan, const AxisOrder& order) {
  return {gather(scan.voxels.data(), permuted(scan.extents(), order), permuted(strides_of(scan.extents()), order)),
          scan.volumes, permuted(scan.geometry, order), scan.missing};
}

}  // namespace detail

/// The scan with its voxel axis `axis` (0, 1 or 2) moved to third place. Each voxel still lies where it did.
inline Scan slices_along(int axis, Scan scan) {
  if (axis == 2) return scan;
  return detail::permuted(scan, detail::order_ending_in(axis));
}

/// The same for a file. Unless `axis` is 2, reading one slice then reads them all.
inline ScanFile slices_along(int axis, const ScanFile& file) {
  if (axis == 2) return file;
  const detail::AxisOrder order = detail::order_ending_in(axis);
  const Extents extents{file.shape[3], file.shape[2], file.slices(), file.volumes};
  ScanFile turned = file;
  turned.shape = checked_shape(file.path, detail::permuted(extents, order));
  turned.geometry = detail::permuted(file.geometry, order);
  turned.reader = [=](Index /*bookmarks*/) {
    return planes_of([=] { return slices_along(axis, Scan{file.reader(0)(0, file.planes()), file.volumes}).voxels; });
  };
  return turned;
}

/// Undoes `slices_along`.
inline Scan restore_axes(int axis, Scan scan) {
  if (axis == 2) return scan;
  return detail::permuted(scan, axis == 0 ? detail::AxisOrder{2, 0, 1} : detail::order_ending_in(axis));
}

}  // namespace mcdrop::mri
