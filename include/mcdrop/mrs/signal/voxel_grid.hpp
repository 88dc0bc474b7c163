#pragma once

#include <array>
#include <functional>
#include <string>

#include "mcdrop/io/imaging/geometry.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

/// A spectroscopic image. Its signals stay as they are stored, and become a `Recording` one voxel at a time.
struct VoxelGrid {
  std::array<Index, 3> extents;
  /// Voxels are numbered along the first axis fastest, as in NIfTI. Several threads may call it at once.
  std::function<Recording(Index)> voxel;
  imaging::Geometry geometry{};
  std::string content{};  ///< A hash of the signals, if they come from a file.

  Index size() const { return extents[0] * extents[1] * extents[2]; }
  std::array<Index, 3> place_of(Index number) const {
    return {number % extents[0], number / extents[0] % extents[1], number / extents[0] / extents[1]};
  }
};

inline std::string describe(const std::array<Index, 3>& extents) {
  return text(extents[0], " × ", extents[1], " × ", extents[2]);
}

}  // namespace mcdrop::mrs
