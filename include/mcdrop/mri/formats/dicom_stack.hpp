#pragma once

// Parallel DICOM slices of one contrast, put together into a scan.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "mcdrop/mri/formats/dicom_slices.hpp"

namespace mcdrop::mri::detail {

/// A stack of slices whose voxels run as in dcm2niix's conversion: i along a row, j up a column and k along the normal.
class DicomStack {
 public:
  /// Throws a FileError that begins with `label` unless the slices fill an even grid.
  DicomStack(std::vector<DicomSlice> slices, std::string label) : label_(std::move(label)), planes_(std::move(slices)) {
    const DicomImage* checked = nullptr;
    for (const DicomSlice& slice : planes_) {
      if (std::exchange(checked, slice.image.get()) != slice.image.get()) slice.image->pixels.check();
      if (!slice.pose && slice.image != planes_[0].image) refuse("its files give no positions to order them by");
    }
    if (planes_[0].pose) order_by_position();
  }

  Extents extents() const { return {planes_[0].width, planes_[0].height, slices(), volumes_}; }

  Geometry geometry() const {
    const DicomSlice& first = planes_[0];
    Geometry geometry{
        .rank = volumes_ > 1 ? 4 : 3, .spacing = first.spacing, .units = Geometry::millimetres | Geometry::seconds};
    if (!first.pose || first.pose->guessed) return geometry;
    const Pose& pose = *first.pose;
    const Eigen::Vector3d across = pose.across * first.spacing[0], down = pose.down * first.spacing[1];
    Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
    matrix.topRows<3>() << (mirrored() ? -1 : 1) * across, -down, step(),
        pose.corner + down * (first.height - 1) + across * (mirrored() ? first.width - 1 : 0);
    matrix.topRows<2>() *= -1;
    geometry.spacing[2] = step().norm();
    geometry.sform = {scanner_space, matrix};
    if (step().normalized().dot(pose.normal) > 1 - 1e-5) geometry.qform = geometry.sform;  // A qform cannot shear.
    return geometry;
  }

  /// Some planes of the scan. Each file among them is decoded once.
  Tensor<float> read(Index first, Index count) const {
    std::map<const DicomImage*, std::vector<Index>> by_file;
    for (Index n = first; n < first + count; ++n) by_file[planes_[n].image.get()].push_back(n);
    Tensor<float> planes;
    for (const auto& [image, members] : by_file) {
      const auto [low, high] = std::ranges::minmax(members, {}, [&](Index n) { return planes_[n].frame; });
      const Index begin = planes_[low].frame, size = image->pixels.rows() * image->pixels.columns();
      const std::vector<float> frames = image->pixels.read(begin, planes_[high].frame - begin + 1);
      if (planes.empty()) planes = Tensor<float>({count, 1, planes_[0].height, planes_[0].width});
      for (const Index n : members) {
        cut_out(planes_[n], frames.data() + (planes_[n].frame - begin) * size, planes.example(n - first).data());
      }
    }
    return planes;
  }

 private:
  static constexpr int scanner_space = 1;

  [[noreturn]] void refuse(const auto&... cause) const { fail<FileError>(label_, ": ", cause...); }
  static std::string file_of(const DicomSlice& slice) { return slice.image->pixels.path().filename().string(); }

  Index slices() const { return std::ssize(planes_) / volumes_; }

  /// The vector from one slice to the next, in mm.
  Eigen::Vector3d step() const {
    if (slices() == 1) return planes_[0].pose->normal * planes_[0].spacing[2];
    return (planes_[slices() - 1].pose->corner - planes_[0].pose->corner) / (slices() - 1);
  }

  /// dcm2niix turns an axial 3-D acquisition so that i grows to the right.
  bool mirrored() const {
    const auto& pose = planes_[0].pose;
    return pose && planes_[0].image->is_3d && volumes_ == 1 && slices() > 1 && pose->across.x() > 0.7 &&
           pose->down.y() > 0.7;
  }

  void order_by_position() {
    const auto depth = [normal = planes_[0].pose->normal](const DicomSlice& slice) {
      return slice.pose->corner.dot(normal);
    };
    std::ranges::stable_sort(planes_, {}, depth);
    // Scanners round positions, so the volumes of one scan may lie a small part of a voxel apart.
    const double same_place_mm = std::max(0.005, 0.1 * std::min(planes_[0].spacing[0], planes_[0].spacing[2]));
    std::vector<std::vector<DicomSlice>> places;
    for (const DicomSlice& slice : planes_) {
      if (places.empty() || depth(slice) - depth(places.back().front()) > same_place_mm) places.emplace_back();
      places.back().push_back(slice);
    }
    volumes_ = std::ssize(places[0]);
    for (Index k = 0; k < std::ssize(places); ++k) {
      if (std::ssize(places[k]) != volumes_) {
        refuse("files are missing or repeated: there are ", volumes_, " images at the position of ",
               file_of(places[0][0]), " and ", places[k].size(), " at that of ", file_of(places[k][0]));
      }
      std::ranges::stable_sort(places[k], {},
                               [](const DicomSlice& slice) { return std::tie(slice.time, slice.frame); });
    }
    const bool mixed = std::ranges::any_of(places, [&](const std::vector<DicomSlice>& place) {
      return !std::ranges::equal(place, places[0], {}, &DicomSlice::weighting, &DicomSlice::weighting) &&
             std::ranges::is_permutation(place, places[0], {}, &DicomSlice::weighting, &DicomSlice::weighting);
    });
    for (Index k = 0; k < std::ssize(places); ++k) {
      if (mixed) std::ranges::stable_sort(places[k], {}, &DicomSlice::weighting);  // The numbering mixed the contrasts.
      for (Index volume = 0; volume < volumes_; ++volume) planes_[volume * std::ssize(places) + k] = places[k][volume];
    }
    require_even_grid();
  }

  void require_even_grid() const {
    const auto gap = [&](Index k) { return (planes_[k + 1].pose->corner - planes_[k].pose->corner).norm(); };
    const double tolerance = 0.1 * std::min({step().norm(), 10 * planes_[0].spacing[0]});
    for (Index n = 0; n < std::ssize(planes_); ++n) {
      if ((planes_[0].pose->corner + step() * (n % slices()) - planes_[n].pose->corner).norm() <= tolerance) continue;
      if (n >= slices()) refuse("its volumes do not lie in one place: see ", file_of(planes_[n]));
      Index widest = 0;
      for (Index k = 1; k + 1 < slices(); ++k) widest = gap(k) > gap(widest) ? k : widest;
      refuse("slices are missing or unevenly spaced: ", file_of(planes_[widest]), " and ", file_of(planes_[widest + 1]),
             " lie ", gap(widest), " mm apart, and the mean is ", step().norm(), " mm");
    }
  }

  void cut_out(const DicomSlice& slice, const float* frame, float* plane) const {
    const bool upwards = slice.pose || !slice.image->is_3d;  // dcm2niix does not flip a 3-D scan without a position.
    for (Index j = 0; j < slice.height; ++j, plane += slice.width) {
      const Index row = upwards ? slice.height - 1 - j : j;
      const float* from = frame + (slice.top + row) * slice.image->pixels.columns() + slice.left;
      std::transform(from, from + slice.width, plane, slice.scaling);
      if (mirrored()) std::reverse(plane, plane + slice.width);
    }
  }

  std::string label_;
  std::vector<DicomSlice> planes_;
  Index volumes_ = 1;
};

}  // namespace mcdrop::mri::detail
