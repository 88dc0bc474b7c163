#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/tensor.hpp"
#include "mcdrop/io/imaging/geometry.hpp"

namespace mcdrop::imaging {

/// The voxels along i, j and k, and the volumes.
using Extents = std::array<Index, 4>;

/// A magnitude image, or a map that lies on one: a stack of slices, or a series of such stacks.
struct Scan {
  Tensor<float> voxels;  ///< (planes, 1, height, width). Plane v * slices() + k is slice k of volume v.
  Index volumes = 1;
  Geometry geometry{};
  Index missing = 0;  ///< How many of the file's voxels were NaN or infinite. They are 0 here.

  Index width() const { return voxels.shape()[3]; }
  Index height() const { return voxels.shape()[2]; }
  Index planes() const { return voxels.shape().batch(); }
  Index slices() const { return planes() / volumes; }
  Extents extents() const { return {width(), height(), slices(), volumes}; }

  std::span<float> plane(Index n) { return voxels.example(n); }
  std::span<const float> plane(Index n) const { return voxels.example(n); }
};

/// Throws unless a scan that a caller has put together is what its readers would give.
inline void validate(const Scan& scan) {
  const Shape& shape = scan.voxels.shape();
  if (shape.rank() != 4 || shape.channels() != 1 || shape.size() == 0 || scan.volumes < 1 ||
      scan.planes() % scan.volumes != 0) {
    fail<ShapeError>("scan: expected shape (", scan.volumes, " * slices, 1, height, width), got ", shape);
  }
  for (const float value : scan.voxels.values()) {
    if (!std::isfinite(value)) fail<ArgumentError>("scan: expected finite voxels, got ", value);
  }
}

/// A scan of zeros with the shape and geometry of `scan`.
inline Scan blank_like(const Scan& scan) { return {Tensor<float>(scan.voxels.shape()), scan.volumes, scan.geometry}; }

/// The slices begin, ..., end - 1.
struct SliceRange {
  Index begin, end;
};

inline void validate(SliceRange range, const Scan& scan) {
  if (range.begin < 0 || range.begin >= range.end || range.end > scan.slices()) {
    fail<ArgumentError>("expected slices within 0:", scan.slices(), ", got ", range.begin, ':', range.end);
  }
}

/// Some slices of every volume, with a geometry that keeps them where they lay in the scan.
inline Scan select_slices(const Scan& scan, SliceRange range) {
  validate(range, scan);
  const Index count = range.end - range.begin;
  Scan part{Tensor<float>(scan.voxels.shape().with_batch(count * scan.volumes)), scan.volumes,
            from_slice(scan.geometry, range.begin), scan.missing};
  for (Index n = 0; n < part.planes(); ++n) {
    std::ranges::copy(scan.plane(n / count * scan.slices() + range.begin + n % count), part.plane(n).begin());
  }
  return part;
}

}  // namespace mcdrop::imaging
