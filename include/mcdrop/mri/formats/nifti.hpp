#pragma once

// Scans in NIfTI-1, NIfTI-2 and Analyze files. What is written is always NIfTI-1 in one file.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <tuple>
#include <vector>

#include "mcdrop/io/file.hpp"
#include "mcdrop/io/nifti.hpp"
#include "mcdrop/mri/scan.hpp"

namespace mcdrop::mri {

/// The most voxels that NIfTI-1 can hold along one axis.
inline constexpr Index max_nifti_extent = 32767;

namespace detail {

using RowMajor4d = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;

struct Scaling {
  double slope = 1, intercept = 0;

  double operator()(double stored) const { return slope * stored + intercept; }

  /// The magnitude. NIfTI scales both parts of a complex number alike.
  template <class T>
  double operator()(std::complex<T> stored) const {
    return std::hypot((*this)(stored.real()), (*this)(stored.imag()));
  }
};

inline Scaling scaling_of(const NiftiFile& file) {
  Scaling scaling{file.header().scl_slope, file.header().scl_inter};
  if (file.header().nifti_type == NIFTI_FTYPE_ANALYZE) {  // SPM keeps a scale there too, which nifti_clib passes over.
    int swapped = 0;
    const auto raw = own_header(nifti_read_n1_hdr(file.header().fname, &swapped, 0));
    if (!raw) file.refuse("the Analyze header is damaged");
    scaling = {raw->scl_slope, raw->scl_inter};
  }
  return scaling.slope != 0 && std::isfinite(scaling.slope) ? scaling : Scaling{};
}

template <class Stored>
Tensor<float> decode(const NiftiFile& file, const Shape& shape) {
  const std::vector<Stored> stored = file.voxels<Stored>();
  Tensor<float> voxels(shape);
  std::ranges::transform(stored, voxels.data(), scaling_of(file));
  return voxels;
}

inline Tensor<float> voxels_of(const NiftiFile& file, const Shape& shape) {
  // clang-format off
  switch (file.header().datatype) {
    case DT_UINT8:      return decode<std::uint8_t>(file, shape);
    case DT_INT8:       return decode<std::int8_t>(file, shape);
    case DT_UINT16:     return decode<std::uint16_t>(file, shape);
    case DT_INT16:      return decode<std::int16_t>(file, shape);
    case DT_UINT32:     return decode<std::uint32_t>(file, shape);
    case DT_INT32:      return decode<std::int32_t>(file, shape);
    case DT_UINT64:     return decode<std::uint64_t>(file, shape);
    case DT_INT64:      return decode<std::int64_t>(file, shape);
    case DT_FLOAT32:    return decode<float>(file, shape);
    case DT_FLOAT64:    return decode<double>(file, shape);
    case DT_COMPLEX64:  return decode<std::complex<float>>(file, shape);
    case DT_COMPLEX128: return decode<std::complex<double>>(file, shape);
    default:            break;
  }
  // clang-format on
  file.refuse("voxels of type ", nifti_datatype_string(file.header().datatype),
              " are not supported; save the scan as FLOAT32");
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
  if (std::ranges::min(dims) < 1 || std::ranges::max(dims) > max_nifti_extent) {
    fail<ShapeError>("nifti: expected 1 to ", max_nifti_extent, " voxels along each axis, got ", scan.voxels.shape());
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

}  // namespace detail

/// Reads a scan in its own units. Complex voxels become their magnitude, and those that are not finite become 0.
inline Scan read_nifti(const std::filesystem::path& path) {
  constexpr int spectroscopy_extension = 44;
  const NiftiFile file(path);
  const nifti_image& header = file.header();
  if (file.extension(spectroscopy_extension)) file.refuse("holds a spectrum (NIfTI-MRS), not an image");
  const auto extent = [&](int axis) -> Index { return axis <= header.ndim ? header.dim[axis] : 1; };
  for (int axis = 1; axis <= 7; ++axis) {
    const Index most = axis <= 4 ? max_nifti_extent : 1;
    if (extent(axis) > most)
      file.refuse("expected an image; axis ", axis, " has ", extent(axis), " values, not at most ", most);
  }

  Scan scan{detail::voxels_of(file, {extent(3) * extent(4), 1, extent(2), extent(1)}), extent(4),
            detail::geometry_of(header)};
  for (float& value : scan.voxels.values()) {
    if (std::isfinite(value)) continue;
    value = 0;
    ++scan.missing;
  }
  if (std::ranges::all_of(scan.voxels.values(), [](float value) { return value == 0; })) {
    file.refuse("holds no image: every voxel is 0 or not a number");
  }
  return scan;
}

/// Writes float32 voxels, compressed if the name ends in .gz. The header has room for 79 bytes of description.
inline void write_nifti(PendingFile& file, const Scan& scan, std::string_view description = {}) {
  const nifti_1_header header = detail::header_for(scan, description);
  const nifti1_extender no_extensions{};
  // Floats seldom repeat except in runs, so zlib's search for other matches ("R" leaves it out) gains next to nothing.
  GzipFile stream = open_gzip(file.path(), file.target().extension() == ".gz" ? "wbR" : "wbT");
  const auto put = [&](const void* data, std::size_t bytes) { return gzfwrite(data, 1, bytes, stream.get()) == bytes; };
  const bool written = put(&header, sizeof header) && put(&no_extensions, sizeof no_extensions) &&
                       put(scan.voxels.data(), scan.voxels.values().size_bytes()) && gzclose(stream.release()) == Z_OK;
  if (!written) fail_with_errno(file.target(), "write");
}

/// The file appears whole or not at all.
inline void write_nifti(const std::filesystem::path& path, const Scan& scan, std::string_view description = {}) {
  PendingFile file(path);
  write_nifti(file, scan, description);
  file.commit();
}

}  // namespace mcdrop::mri
