#pragma once

// Scans in NIfTI-1, NIfTI-2 and Analyze files. What is written is always NIfTI-1 in one file.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/file.hpp"
#include "mcdrop/io/imaging/nifti_file.hpp"
#include "mcdrop/io/imaging/stored.hpp"

namespace mcdrop::imaging {

namespace detail {

inline Scaling scaling_of(const NiftiHeader& header) {
  if (header.scl_slope == 0 || !std::isfinite(header.scl_slope)) return {};
  return {header.scl_slope, std::isfinite(header.scl_inter) ? header.scl_inter : 0};
}

/// Starts from a blank header, so that nothing of an input's can pass but its geometry.
inline NiftiHeader header_for(const Scan& scan, std::string_view description) {
  const int rank = std::max(scan.geometry.rank, scan.volumes > 1 ? 4 : scan.slices() > 1 ? 3 : 2);
  const std::array<Index, 8> dims{rank, scan.width(), scan.height(), scan.slices(), scan.volumes, 1, 1, 1};
  if (std::ranges::min(dims) < 1 || std::ranges::max(dims) > max_extent) {
    fail<ShapeError>("nifti: expected 1 to ", max_extent, " voxels along each axis, got ", scan.voxels.shape());
  }
  NiftiHeader header{.dim = dims,
                     .datatype = NiftiHeader::float32,
                     .bitpix = 32,
                     .vox_offset = NiftiHeader::size_1 + 4,
                     .scl_slope = 1,
                     .descrip = std::string(description),
                     .magic = "n+1"};
  set_geometry(header, scan.geometry);
  return header;
}

}  // namespace detail

/// Reads and checks the header. Complex voxels will give their magnitude. All axes after the third count as volumes.
inline ScanFile open_nifti(const std::filesystem::path& path) {
  constexpr int spectroscopy_extension = 44;
  const NiftiFile file(path);
  const NiftiHeader& header = file.header();
  if (file.extension(spectroscopy_extension)) fail_on<NotAScan>(path, "holds a spectrum (NIfTI-MRS), not an image");
  if (header.intent_code / 100 == 30) fail_on<NotAScan>(path, "holds values on a surface (CIFTI), not an image");
  const Index volumes = header.values_from(4);
  const Shape shape = checked_shape(path, {header.extent(1), header.extent(2), header.extent(3), volumes});
  const StoredArray array{file.data_path(), file.data_offset(), shape, file.type(), detail::scaling_of(header)};
  array.bytes().check_size();
  return {path, shape, volumes, geometry_of(header), bids_entity(path, "sub"), {}, array};
}

/// Reads a scan in its own units. Voxels that are not finite become 0.
inline Scan read_nifti(const std::filesystem::path& path) { return read_scan(open_nifti(path)); }

/// Writes float32 voxels, compressed if the name ends in .gz. The header has room for 79 bytes of description.
inline void write_nifti(PendingFile& file, const Scan& scan, std::string_view description = {}) {
  const std::string header = encode(detail::header_for(scan, description));
  // Floats seldom repeat except in runs, so zlib's search for other matches ("R" leaves it out) gains next to nothing.
  GzipFile stream = open_gzip(file.path(), file.target().extension() == ".gz" ? "wbR" : "wbT");
  const auto put = [&](const void* data, std::size_t bytes) { return gzfwrite(data, 1, bytes, stream.get()) == bytes; };
  const bool written = put(header.data(), header.size()) &&
                       put(scan.voxels.data(), scan.voxels.values().size_bytes()) && gzclose(stream.release()) == Z_OK;
  if (!written) fail_with_errno(file.target(), "write");
}

/// The same to a path, where the file appears whole or not at all.
inline void write_nifti(const std::filesystem::path& path, const Scan& scan, std::string_view description = {}) {
  PendingFile file(path);
  write_nifti(file, scan, description);
  file.commit();
}

}  // namespace mcdrop::imaging
