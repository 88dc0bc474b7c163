#pragma once

#include <doctest/doctest.h>
#include <nifti2_io.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mri/mri.hpp"
#include "support/scratch.hpp"

namespace mcdrop::mri::test {

using namespace mcdrop::test;

/// A noisy, unevenly lit disc in dark air.
inline Scan phantom(Index width, Index height, Index slices, std::uint64_t seed = 0) {
  Scan scan{Tensor<float>({slices, 1, height, width})};
  Random random(seed);
  for (Index n = 0; n < scan.voxels.size(); ++n) {
    const double x = (n % width + 0.5) / width - 0.5, y = (n / width % height + 0.5) / height - 0.5;
    scan.voxels[n] = (std::hypot(x, y) < 0.35 ? 500 + 400 * x : 0) + random.uniform(0, 20);
  }
  return scan;
}

/// The scan amid `value`, with `before` voxels more at the start of each axis and `after` more at the end.
inline Scan padded(const Scan& scan, Index before, Index after, float value = 0) {
  const Index more = before + after;
  Scan large{Tensor<float>({scan.planes() + more, 1, scan.height() + more, scan.width() + more})};
  std::ranges::fill(large.voxels.values(), value);
  for (Index row = 0; row < scan.planes() * scan.height(); ++row) {
    std::ranges::copy(
        scan.voxels.values().subspan(row * scan.width(), scan.width()),
        &large.plane(before + row / scan.height())[(before + row % scan.height()) * large.width() + before]);
  }
  return large;
}

inline Model<> small_model(Index depth = 2, Index members = 1) {
  return untrained_model({.channels = 8, .depth = depth}, members, Random(3));
}

inline double largest_difference(std::span<const float> a, std::span<const float> b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    largest = std::isfinite(a[i] - b[i]) ? std::max<double>(largest, std::abs(a[i] - b[i])) : INFINITY;
  }
  return largest;
}

inline bool contains(const std::string& whole, const std::string& part) {
  return whole.find(part) != std::string::npos;
}

/// An image as nifti_clib alone makes, writes and reads it: the oracle for the library's reader and writer.
using ClibImage = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

inline ClibImage clib_read(const std::filesystem::path& path) {
  ClibImage image(nifti_image_read(path.c_str(), 1), nifti_image_free);
  REQUIRE(image != nullptr);
  return image;
}

inline std::span<const float> clib_voxels(const ClibImage& image) {
  REQUIRE(image->datatype == DT_FLOAT32);
  return {static_cast<const float*>(image->data), static_cast<std::size_t>(image->nvox)};
}

/// 5 x 4 x 3 voxels that count from 1.
template <class T>
ClibImage clib_ramp(int datatype) {
  const std::int64_t dims[8] = {3, 5, 4, 3, 1, 1, 1, 1};
  ClibImage image(nifti_make_new_nim(dims, datatype, 1), nifti_image_free);
  for (Index i = 0; i < image->nvox; ++i) static_cast<T*>(image->data)[i] = T(i + 1);
  return image;
}

inline std::filesystem::path clib_write(const ClibImage& image, const std::filesystem::path& path) {
  REQUIRE(nifti_set_filenames(image.get(), path.c_str(), 0, 1) == 0);
  nifti_image_write(image.get());
  return path;
}

inline Eigen::Matrix4d matrix_of(const nifti_dmat44& matrix) {
  return Eigen::Map<const Eigen::Matrix4d>(&matrix.m[0][0]).transpose();
}

/// Checks that `read(path)` throws a FileError that names the file and the cause.
void check_refused(const auto& read, const std::filesystem::path& path, const std::string& cause) {
  std::string message = "it was accepted";
  try {
    read(path);
  } catch (const FileError& error) {
    message = error.what();
  }
  CHECK_MESSAGE((contains(message, path.string()) && contains(message, cause)), path, ": ", message);
}

}  // namespace mcdrop::mri::test
