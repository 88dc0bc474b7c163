#pragma once

#include <functional>
#include <string>

#include "mrs/formats/files.hpp"

namespace mcdrop::test {

/// A NIfTI image of 1 mm voxels that reaches 40 mm from the origin, whose values are a function of the position in RAS.
/// The columns of `axes` are the directions of its voxel axes.
inline std::string image_file(const std::function<float(const Eigen::Vector3d&)>& value,
                              const Eigen::Matrix3d& axes = Eigen::Matrix3d::Identity(),
                              short space = NIFTI_XFORM_SCANNER_ANAT) {
  constexpr short side = 80;
  const Eigen::Vector3d origin = axes * Eigen::Vector3d::Constant(-39.5);
  nifti_1_header header{};
  header.sizeof_hdr = sizeof header;
  std::ranges::copy(std::array<short, 4>{3, side, side, side}, header.dim);
  std::ranges::fill(header.pixdim, 1);
  header.datatype = DT_FLOAT32;
  header.bitpix = 32;
  header.vox_offset = sizeof header + 4;
  header.sform_code = space;
  for (int i = 0; i < 12; ++i) {
    std::array{header.srow_x, header.srow_y, header.srow_z}[i / 4][i % 4] =
        static_cast<float>(i % 4 == 3 ? origin[i / 4] : axes(i / 4, i % 4));
  }
  std::ranges::copy("n+1", header.magic);
  std::string file = bytes_of(header) + bytes_of(0);
  for (int n = 0; n < side * side * side; ++n) {
    file += bytes_of(value(origin + axes * Eigen::Vector3i(n % side, n / side % side, n / side / side).cast<double>()));
  }
  return file;
}

/// A brain with grey matter on the right of x = 0, white matter on its left, and a tenth of CSF everywhere.
inline std::string tissue_map_file(int tissue, const Eigen::Matrix3d& axes = Eigen::Matrix3d::Identity()) {
  return image_file(
      [=](const Eigen::Vector3d& mm) { return tissue == 2                     ? 0.1F
                                              : (mm.x() > 0) == (tissue == 0) ? 0.9F
                                                                              : 0; }, axes);
}

}  // namespace mcdrop::test
