#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>
#include <string>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::imaging {

/// A map from voxel indices (i, j, k, 1) to a space whose axes point right, forwards and up (RAS).
struct Placement {
  int code = 0;  ///< Which space, as NIfTI numbers them. 0 means that the file gives no such map.
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();

  static constexpr int scanner = 1, aligned = 2;  ///< The codes of the subject's own spaces.

  bool operator==(const Placement&) const = default;
};

/// Where a scan lies. This is all that passes from an input's header to an output's.
struct Geometry {
  int rank = 3;                               ///< The axes that the file has: 2, 3, or 4 for a series of volumes.
  std::array<double, 4> spacing{1, 1, 1, 1};  ///< Along i, j and k, and between volumes.
  int units = 0;                              ///< Of the spacing, as in NIfTI's xyzt_units.
  Placement qform{}, sform{};

  static constexpr int metres = 1, millimetres = 2, microns = 3;
  static constexpr int seconds = 8, milliseconds = 16, microseconds = 24, hertz = 32, ppm = 40;

  int time_unit() const { return units & 56; }
  /// Millimetres and seconds are assumed where the file names no unit.
  double unit_in_mm() const { return (units & 7) == metres ? 1000 : (units & 7) == microns ? 1e-3 : 1; }
  double unit_in_seconds() const { return time_unit() == milliseconds ? 1e-3 : time_unit() == microseconds ? 1e-6 : 1; }

  /// The placement that viewers use.
  const Placement& placement() const { return sform.code > 0 ? sform : qform; }

  bool operator==(const Geometry&) const = default;
};

/// The geometry of the part of a scan that begins at slice `first`.
inline Geometry from_slice(Geometry geometry, Index first) {
  for (Placement* placement : {&geometry.qform, &geometry.sform}) {
    if (placement->code > 0) placement->matrix.col(3) += first * placement->matrix.col(2);
  }
  return geometry;
}

/// The nearest anatomical directions in which i, j and k grow, such as "LPS", if the file gives an orientation.
inline std::optional<std::string> axis_codes(const Geometry& geometry) {
  if (geometry.placement().code <= 0) return std::nullopt;
  Eigen::Matrix3d cosines = geometry.placement().matrix.topLeftCorner<3, 3>().colwise().normalized();
  if (!cosines.allFinite()) return std::nullopt;
  std::string codes = "???";
  for (int step = 0; step < 3; ++step) {  // The best-aligned axis gets its direction first.
    Index direction = 0, axis = 0;
    if (cosines.cwiseAbs().maxCoeff(&direction, &axis) == 0) return std::nullopt;
    codes[axis] = (cosines(direction, axis) > 0 ? "RAS" : "LPI")[direction];
    cosines.row(direction).setZero();
    cosines.col(axis).setZero();
  }
  return codes;
}

}  // namespace mcdrop::imaging
