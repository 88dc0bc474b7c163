#pragma once

// Scans as NumPy arrays, which have no orientation and no voxel size.

#include <algorithm>
#include <filesystem>
#include <optional>

#include "mcdrop/io/npy.hpp"
#include "mcdrop/mri/scan/axes.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

namespace detail {

inline NpyHeader read_npy_header(const std::filesystem::path& path) try {
  const std::string start = read_part(path, 0, max_npy_header_bytes);
  return naming(path, [&] { return parse_npy_header(start, static_cast<Index>(file_size(path))); });
} catch (const NpyTypeError& error) {
  throw NotAScan(error.what());
}

}  // namespace detail

/// How an array's axes are voxel axes.
enum class ArrayLayout {
  slices_first,  ///< ([volumes,] [slices,] rows, columns), as in fastMRI and PyTorch: the voxel axes in reverse.
  slices_last    ///< (i, j [, slices [, volumes]]), as nibabel gives a NIfTI file.
};

/// Without a `layout`, the slices are last if the last axis is shorter than both of the first two.
inline ScanFile open_npy(const std::filesystem::path& path, std::optional<ArrayLayout> layout = {}) {
  const NpyHeader header = detail::read_npy_header(path);
  const Shape& array = header.shape;
  const int rank = static_cast<int>(array.rank());
  if (rank < 2 || rank > 4) fail_on<NotAScan>(path, "expected an array of 2 to 4 axes, got shape ", array);
  const bool slices_last =
      layout ? *layout == ArrayLayout::slices_last : rank > 2 && array[rank - 1] < std::min(array[0], array[1]);

  Extents extents{1, 1, 1, 1};
  std::ranges::copy(array.dims(), extents.begin());
  if (!slices_last) std::reverse(extents.begin(), extents.begin() + rank);
  ScanFile file{path, checked_shape(path, extents), extents[3], {.rank = rank}};
  if (!layout && rank > 2) {
    file.notes.push_back(text("the array of shape ", array, " is taken as ", file.planes(), " slices of ", extents[1],
                              " x ", extents[0], " voxels"));
  }

  const StoredArray stored{path, header.data_offset, file.shape, header.type};
  file.reader = stored;
  if (slices_last != header.fortran_order) {  // The last voxel axis runs fastest.
    Extents strides{1, 1, 1, 1};
    for (int axis = 2; axis >= 0; --axis) strides[axis] = strides[axis + 1] * extents[axis + 1];
    file.reader = [=](Index /*bookmarks*/) {
      return planes_of([=] { return gather(stored(0)(0, stored.shape.batch()).data(), extents, strides); });
    };
  }
  return file;
}

}  // namespace mcdrop::mri
