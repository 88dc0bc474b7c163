#pragma once

#include <Eigen/LU>
#include <cmath>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/imaging/nifti.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Many tools write a normalised image with the code of an aligned one, so only its name or its grid gives it away.
inline bool is_normalised(const std::filesystem::path& path, const imaging::Scan& scan) {
  static constexpr std::array own_spaces{"",
                                         "space-T1w",
                                         "space-T2w",
                                         "space-anat",
                                         "space-orig",
                                         "space-native",
                                         "space-individual",
                                         "space-scanner",
                                         "space-fsnative"};
  static constexpr auto template_grids = std::to_array<std::array<Index, 3>>({{91, 109, 91},
                                                                              {182, 218, 182},
                                                                              {181, 217, 181},
                                                                              {193, 229, 193},
                                                                              {197, 233, 189},
                                                                              {121, 145, 121},
                                                                              {113, 137, 113},
                                                                              {79, 95, 79}});
  const Words words = words_of(path.filename().native());
  const bool by_spm =
      words.size() > 1 && is_number(words[1]) && std::ranges::count(std::array{"wc", "mwc", "wp", "mwp"}, words[0]) > 0;
  return by_spm || std::ranges::count(own_spaces, bids_entity(path.filename(), "space")) == 0 ||
         std::ranges::count(template_grids, std::array{scan.width(), scan.height(), scan.slices()}) > 0;
}

/// The tissue that a map's name gives it under the conventions of BIDS, FSL's FAST and SPM: 0 is grey matter, 1 white
/// matter and 2 CSF.
inline std::optional<int> tissue_named(const std::filesystem::path& path) {
  const Words words = words_of(path.filename().native());
  std::optional<int> tissue;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string numbered = i > 0 && (i == 1 || words[i - 1] == "pve") ? words[i - 1] + words[i] : "";
    if (words[i] == "gm" || numbered == "pve1" || numbered == "c1") tissue = 0;
    if (words[i] == "wm" || numbered == "pve2" || numbered == "c2") tissue = 1;
    if (words[i] == "csf" || numbered == "pve0" || numbered == "c3") tissue = 2;
  }
  return tissue;
}

}  // namespace detail

MCDROP_DEFINITION PlacedImage::PlacedImage(const std::filesystem::path& path) : path_(path) {
  const imaging::ScanFile file = imaging::open_nifti(path);  // Unlike a scan, a map may be 0 everywhere.
  if (file.volumes > 1) fail_on(path, "expected one volume, got ", file.volumes);
  scan_ = {file.reader(0)(0, file.planes()), 1, file.geometry};
  imaging::zero_missing(scan_.voxels.values());
  const imaging::Geometry& geometry = scan_.geometry;
  const auto is_native = [](const imaging::Placement& form) {
    return form.code == imaging::Placement::scanner || form.code == imaging::Placement::aligned;
  };
  if ((!is_native(geometry.sform) && !is_native(geometry.qform)) || detail::is_normalised(path, scan_)) {
    fail_on(path, geometry.placement().code > 0 ? "the image is in a template's space" : "the image states no position",
            "; give one in the scanner's own space");
  }
  to_mm_ = (is_native(geometry.sform) ? geometry.sform : geometry.qform).matrix;
  to_mm_.topRows<3>() *= geometry.unit_in_mm();
  to_index_ = to_mm_.inverse();
}

MCDROP_DEFINITION std::optional<float> PlacedImage::at(const Eigen::Vector3d& mm) const {
  const Eigen::Array3d index = (to_index_.topLeftCorner<3, 3>() * mm + to_index_.topRightCorner<3, 1>()).array() + 0.5;
  const Eigen::Array3d extents(scan_.width(), scan_.height(), scan_.slices());
  if (!((index >= 0).all() && (index < extents).all())) return std::nullopt;
  const auto whole = index.cast<Index>();
  return scan_.plane(whole[2])[whole[1] * scan_.width() + whole[0]];
}

/// The box is sampled at the centres of 48³ cells, which for a usual voxel is finer than any map.
MCDROP_DEFINITION double PlacedImage::mean_in(const VoxelBox& box) const {
  constexpr int steps = 48, cells = steps * steps * steps;
  double sum = 0;
  int inside = 0;
  for (int n = 0; n < cells; ++n) {
    const Eigen::Array3i cell(n % steps, n / steps % steps, n / steps / steps);
    const auto value = at(box.centre + box.edges * ((cell.cast<double>() + 0.5) / steps - 0.5).matrix());
    sum += value.value_or(0);
    inside += value ? 1 : 0;
  }
  if (inside < 0.99 * cells) {
    fail_on(path_, std::lround(100.0 * (cells - inside) / cells),
            " % of the voxel lies outside this image: is it of the same subject and session?");
  }
  return sum / inside;
}

MCDROP_DEFINITION imaging::Scan PlacedImage::mask_of(const VoxelBox& box) const {
  // In the box's own frame, it reaches from -1/2 to 1/2 along each axis.
  const Eigen::Matrix3d to_box = box.edges.inverse(), steps = to_box * to_mm_.topLeftCorner<3, 3>();
  const Eigen::Vector3d origin = to_box * (to_mm_.topRightCorner<3, 1>() - box.centre);
  imaging::Scan mask = imaging::blank_like(scan_);
  for (Index k = 0; k < mask.slices(); ++k) {
    float* value = mask.plane(k).data();
    for (Index j = 0; j < mask.height(); ++j) {
      Eigen::Vector3d place = origin + j * steps.col(1) + k * steps.col(2);
      for (Index i = 0; i < mask.width(); ++i, place += steps.col(0))
        *value++ = place.cwiseAbs().maxCoeff() <= 0.5 ? 1 : 0;
    }
  }
  return mask;
}

MCDROP_DEFINITION const VoxelBox& required_voxel(const Acquisition& acquisition) {
  if (!acquisition.voxel) {
    fail<ArgumentError>("its header does not say where the voxel lies, so it cannot be placed on an image; give the ",
                        "scanner's own file, or the tissue fractions as numbers");
  }
  if (!acquisition.voxel_doubt.empty()) {
    fail<ArgumentError>(acquisition.voxel_doubt,
                        ", so the voxel cannot be placed on an image; give the tissue fractions as numbers");
  }
  return *acquisition.voxel;
}

MCDROP_DEFINITION TissueFractions tissue_in(const VoxelBox& voxel, const std::vector<PlacedImage>& maps) {
  if (maps.size() != 3) fail<ArgumentError>("expected maps of grey matter, white matter and CSF, got ", maps.size());
  const Eigen::Array3d shares =
      Eigen::Array3d::NullaryExpr([&](Index k) { return std::max(maps[k].mean_in(voxel), 0.0); });
  const double sum = shares.sum();
  if (!is_within(sum, 0.5, 1.1)) {
    fail<ArgumentError>("the three tissue maps add up to ", sum, " in the voxel, not to 1: ",
                        sum > 1 ? "expected a probability map of each tissue" : "it lies outside the segmented brain");
  }
  static constexpr std::array titles{"grey matter", "white matter", "CSF"};
  for (int k = 0; k < 3; ++k) {
    if (const int named = detail::tissue_named(maps[k].path()).value_or(k); named != k) {
      fail_on(maps[k].path(), "its name says ", titles[named], ", but it stands in the place of ", titles[k],
              "; the order is GM,WM,CSF");
    }
    if (maps[k].is_blank())
      fail_on(maps[k].path(), "the map of ", titles[k], " is zero everywhere: did the segmentation fail?");
  }
  return {shares[0] / sum, shares[1] / sum, shares[2] / sum};
}

}  // namespace mcdrop::mrs
