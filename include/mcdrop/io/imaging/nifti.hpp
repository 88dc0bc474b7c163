#pragma once

// Scans in NIfTI-1, NIfTI-2 and Analyze files. What is written is always NIfTI-1 in one file.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <tuple>

#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/file.hpp"
#include "mcdrop/io/imaging/stored.hpp"
#include "mcdrop/io/nifti.hpp"

namespace mcdrop::imaging {

namespace nifti_fields {

using RowMajor4d = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;

inline Scaling scaling_of(const nifti_image& header) {
  if (header.scl_slope == 0 || !std::isfinite(header.scl_slope)) return {};
  return {header.scl_slope, std::isfinite(header.scl_inter) ? header.scl_inter : 0};
}

inline NumberType type_of(const NiftiFile& file) {
  const std::string_view name = nifti_datatype_string(file.header().datatype);
  for (const std::string_view kind : {"INT", "UINT", "FLOAT", "COMPLEX"}) {
    if (name.starts_with(kind)) return {lower_case(std::string(kind))[0], file.header().nbyper, file.swapped()};
  }
  file.refuse("voxels of type ", name, " are not supported; save the scan as FLOAT32");
}

inline Placement placement_of(int code, const nifti_dmat44& matrix) {
  return code > 0 ? Placement{code, Eigen::Map<const RowMajor4d>(&matrix.m[0][0])} : Placement{};
}

inline Geometry geometry_of(const nifti_image& header) {
  Geometry geometry{.rank = std::clamp<int>(header.ndim, 2, 4),
                    .units = SPACE_TIME_TO_XYZT(header.xyz_units, header.time_units),
                    .qform = placement_of(header.qform_code, header.qto_xyz),
                    .sform = placement_of(header.sform_code, header.sto_xyz)};
  for (int axis = 0; axis < 4; ++axis) {
    if (std::isnormal(header.pixdim[axis + 1])) geometry.spacing[axis] = std::abs(header.pixdim[axis + 1]);
  }
  return geometry;
}

inline void set_qform(nifti_1_header& header, const Placement& qform) {
  nifti_dmat44 matrix{};
  Eigen::Map<RowMajor4d>(&matrix.m[0][0], 4, 4) = qform.matrix;
  double b = 0, c = 0, d = 0, x = 0, y = 0, z = 0, handedness = 0;
  nifti_dmat44_to_quatern(matrix, &b, &c, &d, &x, &y, &z, nullptr, nullptr, nullptr, &handedness);
  std::tie(header.quatern_b, header.quatern_c, header.quatern_d) = std::tie(b, c, d);
  std::tie(header.qoffset_x, header.qoffset_y, header.qoffset_z) = std::tie(x, y, z);
  header.pixdim[0] = handedness;
  header.qform_code = qform.code;
}

inline void set_sform(nifti_1_header& header, const Placement& sform) {
  std::ranges::copy(sform.matrix.row(0), header.srow_x);
  std::ranges::copy(sform.matrix.row(1), header.srow_y);
  std::ranges::copy(sform.matrix.row(2), header.srow_z);
  header.sform_code = sform.code;
}

/// Starts from a blank header, so that nothing of an input's can pass but its geometry.
inline nifti_1_header header_for(const Scan& scan, std::string_view description) {
  const int rank = std::max(scan.geometry.rank, scan.volumes > 1 ? 4 : scan.slices() > 1 ? 3 : 2);
  const std::int64_t dims[8] = {rank, scan.width(), scan.height(), scan.slices(), scan.volumes, 1, 1, 1};
  if (std::ranges::min(dims) < 1 || std::ranges::max(dims) > max_extent) {
    fail<ShapeError>("nifti: expected 1 to ", max_extent, " voxels along each axis, got ", scan.voxels.shape());
  }
  nifti_1_header header = *own_header(nifti_make_new_n1_header(dims, DT_FLOAT32));
  std::ranges::copy(dims, header.dim);
  std::ranges::copy(scan.geometry.spacing, header.pixdim + 1);
  header.xyzt_units = scan.geometry.units;
  header.vox_offset = sizeof header + sizeof(nifti1_extender);
  header.scl_slope = 1;
  description.copy(header.descrip, sizeof header.descrip - 1);
  set_qform(header, scan.geometry.qform);
  set_sform(header, scan.geometry.sform);
  return header;
}

}  // namespace nifti_fields

/// Reads and checks the header. Complex voxels will give their magnitude. All axes after the third count as volumes.
inline ScanFile open_nifti(const std::filesystem::path& path) {
  constexpr int spectroscopy_extension = 44;
  const NiftiFile file(path);
  const nifti_image& header = file.header();
  if (file.extension(spectroscopy_extension)) fail_on<NotAScan>(path, "holds a spectrum (NIfTI-MRS), not an image");
  if (header.intent_code / 100 == 30) fail_on<NotAScan>(path, "holds values on a surface (CIFTI), not an image");
  const auto extent = [&](int axis) -> Index { return axis <= header.ndim ? header.dim[axis] : 1; };
  const Index volumes = extent(4) * extent(5) * extent(6) * extent(7);
  const Shape shape = checked_shape(path, {extent(1), extent(2), extent(3), volumes});
  const StoredArray array{file.data_path(), header.iname_offset, shape, nifti_fields::type_of(file),
                          nifti_fields::scaling_of(header)};
  array.bytes().check_size();
  return {path, shape, volumes, nifti_fields::geometry_of(header), bids_entity(path, "sub"), {}, array};
}

/// Reads a scan in its own units. Voxels that are not finite become 0.
inline Scan read_nifti(const std::filesystem::path& path) { return read_scan(open_nifti(path)); }

/// Writes float32 voxels, compressed if the name ends in .gz. The header has room for 79 bytes of description.
inline void write_nifti(PendingFile& file, const Scan& scan, std::string_view description = {}) {
  const nifti_1_header header = nifti_fields::header_for(scan, description);
  const nifti1_extender no_extensions{};
  // Floats seldom repeat except in runs, so zlib's search for other matches ("R" leaves it out) gains next to nothing.
  GzipFile stream = open_gzip(file.path(), file.target().extension() == ".gz" ? "wbR" : "wbT");
  const auto put = [&](const void* data, std::size_t bytes) { return gzfwrite(data, 1, bytes, stream.get()) == bytes; };
  const bool written = put(&header, sizeof header) && put(&no_extensions, sizeof no_extensions) &&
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
