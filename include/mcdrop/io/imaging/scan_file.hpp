#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/imaging/scan.hpp"

namespace mcdrop::imaging {

/// The most voxels along one axis, which is what NIfTI-1 can hold, in one slice, and in one scan.
inline constexpr Index max_extent = 32767, max_slice_voxels = 4096 * 4096, max_voxels = Index{1} << 31;

/// The file is valid and its format can hold scans, but it holds something else.
struct NotAScan : FileError {
  using FileError::FileError;
};

/// Gives planes first, ..., first + count - 1 in the scan's units, or throws a FileError. For one thread at a time.
using PlaneReader = std::function<Tensor<float>(Index first, Index count)>;

/// A scan whose header has been read and checked, and whose voxels are read on demand.
struct ScanFile {
  std::filesystem::path path;  ///< For a DICOM series of several files, their folder.
  Shape shape;                 ///< That of `Scan::voxels`.
  Index volumes = 1;
  Geometry geometry{};
  std::string patient{};             ///< Empty if the file does not say. It serves only to split off validation data.
  std::vector<std::string> notes{};  ///< What was assumed, for the user to know.

  /// Makes a reader. For a gzipped file it keeps up to `bookmarks` restart points, of 40 kB each, to reach a plane
  /// sooner.
  std::function<PlaneReader(Index bookmarks)> reader{};

  Index planes() const { return shape.batch(); }
  Index slices() const { return planes() / volumes; }
};

/// The shape of a scan of (width, height, slices, volumes) voxels. Throws unless they are within the limits.
inline Shape checked_shape(const std::filesystem::path& path, const Extents& extents) {
  Index voxels = 1;
  for (const Index extent : extents) {
    if (extent < 1 || extent > max_extent) {
      fail_on(path, "expected 1 to ", max_extent, " voxels along each axis, got ", extent);
    }
    voxels *= extent;
  }
  if (voxels > max_voxels || extents[0] * extents[1] > max_slice_voxels) {
    fail_on(path, "the header promises more than the limits of ", max_slice_voxels, " voxels in a slice and ",
            max_voxels, " in a scan: ", Shape(extents));
  }
  return {extents[2] * extents[3], 1, extents[1], extents[0]};
}

inline Tensor<float> some_planes(const Tensor<float>& all, Index first, Index count) {
  const Shape shape = all.shape().with_batch(count);
  return {shape, all.values().subspan(first * shape.example_size(), shape.size())};
}

/// For files whose planes do not lie one after another: each read goes through `whole()`.
inline PlaneReader planes_of(std::function<Tensor<float>()> whole) {
  return [whole = std::move(whole)](Index first, Index count) { return some_planes(whole(), first, count); };
}

/// Sets what is not finite to 0, and counts it.
inline Index zero_missing(std::span<float> values) {
  Index missing = 0;
  for (float& value : values) {
    if (std::isfinite(value)) continue;
    value = 0;
    ++missing;
  }
  return missing;
}

/// Reads all of a scan. Voxels that are not finite become 0.
inline Scan read_scan(const ScanFile& file) {
  Scan scan{file.reader(0)(0, file.planes()), file.volumes, file.geometry};
  scan.missing = zero_missing(scan.voxels.values());
  if (std::ranges::all_of(scan.voxels.values(), [](float value) { return value == 0; })) {
    fail_on(file.path, "holds no image: every voxel is 0 or not a number");
  }
  return scan;
}

}  // namespace mcdrop::imaging
