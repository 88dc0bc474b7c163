#pragma once

// The header of a NIfTI-1, NIfTI-2 or Analyze file, from its bytes and back.

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/imaging/geometry.hpp"
#include "mcdrop/io/imaging/stored.hpp"

namespace mcdrop::imaging {

/// The fields that mcdrop reads, under the standard's names.
struct NiftiHeader {
  static constexpr Index size_1 = 348, size_2 = 540;  ///< The bytes of the header in each version.
  static constexpr int float32 = 16, complex64 = 32, complex128 = 1792;

  Index size = size_1;
  bool swapped = false;        ///< Whether the file's byte order is not this machine's.
  std::array<Index, 8> dim{};  ///< The number of axes, and then their extents.
  std::array<double, 8> pixdim{};
  int datatype = 0, bitpix = 0, xyzt_units = 0, intent_code = 0, qform_code = 0, sform_code = 0;
  double vox_offset = 0, scl_slope = 0, scl_inter = 0;
  std::array<double, 3> quatern{}, qoffset{};
  std::array<double, 12> srow{};
  std::string descrip{}, intent_name{}, magic{};

  /// Analyze, the format that NIfTI grew from, has no magic string.
  bool is_nifti() const { return magic == "n+1" || magic == "ni1" || magic == "n+2" || magic == "ni2"; }
  /// Whether the voxels follow in the same file.
  bool is_one_file() const { return is_nifti() && magic[1] == '+'; }

  /// Axes count from 1, and those that the file lacks have one voxel.
  Index extent(int axis) const { return axis <= dim[0] ? dim[axis] : 1; }
  /// The number of values along this axis and all later ones.
  Index values_from(int axis) const { return axis > 7 ? 1 : extent(axis) * values_from(axis + 1); }
};

namespace detail {

/// Calls field(a value of the stored type, offset, member) for each field, where the header's version keeps it.
/// A text's stored type is an array of its length.
void visit_fields(auto& header, auto field) {
  const auto either = [&](auto& member, auto type_1, Index offset_1, auto type_2, Index offset_2) {
    header.size == NiftiHeader::size_1 ? field(type_1, offset_1, member) : field(type_2, offset_2, member);
  };
  const auto each = [&](auto& members, auto type_1, Index offset_1, auto type_2, Index offset_2) {
    for (Index i = 0; i < std::ssize(members); ++i)
      either(members[i], type_1, offset_1 + i * Index{sizeof type_1}, type_2, offset_2 + i * Index{sizeof type_2});
  };
  using std::int16_t, std::int32_t, std::int64_t;
  each(header.dim, int16_t{}, 40, int64_t{}, 16);
  each(header.pixdim, float{}, 76, double{}, 104);
  each(header.quatern, float{}, 256, double{}, 352);
  each(header.qoffset, float{}, 268, double{}, 376);
  each(header.srow, float{}, 280, double{}, 400);
  either(header.datatype, int16_t{}, 70, int16_t{}, 12);
  either(header.bitpix, int16_t{}, 72, int16_t{}, 14);
  either(header.xyzt_units, std::uint8_t{}, 123, int32_t{}, 500);
  either(header.intent_code, int16_t{}, 68, int32_t{}, 504);
  either(header.qform_code, int16_t{}, 252, int32_t{}, 344);
  either(header.sform_code, int16_t{}, 254, int32_t{}, 348);
  either(header.vox_offset, float{}, 108, int64_t{}, 168);
  either(header.scl_slope, float{}, 112, double{}, 176);
  either(header.scl_inter, float{}, 116, double{}, 184);
  either(header.descrip, std::array<char, 80>{}, 148, std::array<char, 80>{}, 240);
  either(header.intent_name, std::array<char, 16>{}, 328, std::array<char, 16>{}, 508);
  either(header.magic, std::array<char, 4>{}, 344, std::array<char, 4>{}, 4);
}

}  // namespace detail

/// The header that `bytes` start with, if they start with one. Its values are not checked.
inline std::optional<NiftiHeader> decode_nifti_header(std::string_view bytes) {
  if (std::ssize(bytes) < NiftiHeader::size_1) return std::nullopt;
  const auto is_size = [](Index size) { return size == NiftiHeader::size_1 || size == NiftiHeader::size_2; };
  const bool swapped = !is_size(number_at<std::int32_t>(bytes, 0, false));
  NiftiHeader header{number_at<std::int32_t>(bytes, 0, swapped), swapped};
  if (!is_size(header.size) || std::ssize(bytes) < header.size) return std::nullopt;
  detail::visit_fields(header, [&]<class Stored, class Member>(Stored, Index offset, Member& member) {
    if constexpr (std::is_arithmetic_v<Stored>) {
      member = static_cast<Member>(number_at<Stored>(bytes, offset, swapped));
    } else {
      member = bytes.substr(offset, std::min(sizeof(Stored), bytes.find('\0', offset) - offset));
    }
  });
  if (header.is_nifti()) return header;
  if (header.size == NiftiHeader::size_2) return std::nullopt;
  // Analyze has other fields in these places. SPM does keep a scale where NIfTI has it.
  header.xyzt_units = header.intent_code = header.qform_code = header.sform_code = 0;
  header.intent_name.clear();
  return header;
}

/// The header's bytes in this machine's order, followed by the four zeros that say that no extension follows.
inline std::string encode(const NiftiHeader& header) {
  std::string bytes(header.size + 4, '\0');
  const auto put = [&]<class Stored>(Stored, Index offset, const auto& member) {
    if constexpr (std::is_arithmetic_v<Stored>) {
      std::ranges::copy(std::bit_cast<std::array<char, sizeof(Stored)>>(static_cast<Stored>(member)), &bytes[offset]);
    } else {
      member.copy(&bytes[offset], sizeof(Stored) - 1);
    }
  };
  put(std::int32_t{}, 0, header.size);
  detail::visit_fields(header, put);
  return bytes;
}

/// The qform is a rotation, the spacing and an offset. The sign of pixdim[0] says whether the third axis is mirrored.
inline Geometry geometry_of(const NiftiHeader& header) {
  Geometry geometry{.rank = static_cast<int>(std::clamp<Index>(header.dim[0], 2, 4)), .units = header.xyzt_units & 63};
  for (int axis = 0; axis < 4; ++axis) {
    if (std::isnormal(header.pixdim[axis + 1])) geometry.spacing[axis] = std::abs(header.pixdim[axis + 1]);
  }
  if (header.sform_code > 0) {
    geometry.sform.code = header.sform_code;
    geometry.sform.matrix.topRows<3>() = Eigen::Matrix<double, 4, 3>::Map(header.srow.data()).transpose();
  }
  if (header.qform_code > 0) {
    const auto finite = [](double value) { return std::isfinite(value) ? value : 0; };
    const Eigen::Vector3d axis = Eigen::Vector3d::Map(header.quatern.data()).unaryExpr(finite);
    const double rest = 1 - axis.squaredNorm();  // Below a float's precision, the rotation is half a turn.
    const Eigen::Quaterniond turn(rest < 1e-7 ? 0 : std::sqrt(rest), axis[0], axis[1], axis[2]);
    const auto& [i, j, k, time] = geometry.spacing;
    geometry.qform.code = header.qform_code;
    geometry.qform.matrix.topLeftCorner<3, 3>() =
        turn.normalized().matrix() * Eigen::Vector3d(i, j, header.pixdim[0] < 0 ? -k : k).asDiagonal();
    geometry.qform.matrix.topRightCorner<3, 1>() = Eigen::Vector3d::Map(header.qoffset.data()).unaryExpr(finite);
  }
  return geometry;
}

/// A qform cannot shear, so it gets the rotation that is nearest to the placement's axes (Higham 1986).
inline void set_geometry(NiftiHeader& header, const Geometry& geometry) {
  Eigen::Matrix3d axes = geometry.qform.matrix.topLeftCorner<3, 3>().colwise().normalized();
  header.pixdim[0] = axes.determinant() < 0 ? -1 : 1;
  axes.col(2) *= header.pixdim[0];
  for (int step = 0; step < 20; ++step) axes = ((axes + axes.inverse().transpose()) / 2).eval();
  const Eigen::Quaterniond turn(axes);
  Eigen::Vector3d::Map(header.quatern.data()) = turn.vec() * (turn.w() < 0 ? -1 : 1);
  Eigen::Vector3d::Map(header.qoffset.data()) = geometry.qform.matrix.topRightCorner<3, 1>();
  Eigen::Matrix<double, 4, 3>::Map(header.srow.data()) = geometry.sform.matrix.topRows<3>().transpose();
  std::ranges::copy(geometry.spacing, header.pixdim.begin() + 1);
  header.xyzt_units = geometry.units;
  header.qform_code = geometry.qform.code;
  header.sform_code = geometry.sform.code;
}

}  // namespace mcdrop::imaging
