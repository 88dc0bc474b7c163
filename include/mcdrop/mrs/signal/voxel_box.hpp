#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>

namespace mcdrop::mrs {

/// Where a spectrum comes from, in mm along the scanner's axes to the patient's right, front and top (RAS).
struct VoxelBox {
  Eigen::Matrix3d edges;  ///< Each column is the direction and length of an edge. They are at right angles.
  Eigen::Vector3d centre;

  Eigen::Vector3d size_mm() const { return edges.colwise().norm(); }
  double volume_ml() const { return size_mm().prod() / 1000; }

  /// Simulators, and converters that know no position, put the voxel exactly at the origin.
  bool is_at_origin() const { return centre.isZero(0); }

  bool operator==(const VoxelBox&) const = default;
};

/// How far a face of one box lies from the matching face of the other, at most. Formats number the edges differently,
/// so this does not depend on their order or sign.
inline double distance_mm(const VoxelBox& a, const VoxelBox& b) {
  double furthest = 0;
  for (const auto& edge : a.edges.colwise()) {
    const Eigen::Array3d same = (b.edges.colwise() - edge).colwise().norm();
    const Eigen::Array3d opposite = (b.edges.colwise() + edge).colwise().norm();
    furthest = std::max(furthest, same.min(opposite).minCoeff() / 2);
  }
  return (a.centre - b.centre).norm() + furthest;
}

/// The same for two scans, if both say where their voxels lie.
inline std::optional<double> distance_mm(const std::optional<VoxelBox>& a, const std::optional<VoxelBox>& b) {
  if (!a || !b || a->is_at_origin() || b->is_at_origin()) return std::nullopt;
  return distance_mm(*a, *b);
}

/// Scans whose voxels lie further apart are not of one voxel. Sequences that follow the head's motion move it a little.
inline constexpr double same_voxel_mm = 2;

}  // namespace mcdrop::mrs
