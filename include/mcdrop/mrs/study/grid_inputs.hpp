#pragma once

#include <cmath>
#include <filesystem>
#include <vector>

#include "mcdrop/io/imaging/nifti.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"
#include "mcdrop/mrs/study/study.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"

namespace mcdrop::mrs {

/// Which voxels of a grid are above 0 in a NIfTI image. An image on another grid, such as the brain mask of a
/// T1-weighted scan, is read at each voxel's centre.
inline std::vector<bool> read_mask(const std::filesystem::path& path, const VoxelGrid& grid) {
  const imaging::Scan image = imaging::read_nifti(path);
  const bool same_size = image.extents() == imaging::Extents{grid.extents[0], grid.extents[1], grid.extents[2], 1};
  const imaging::Placement &own = image.geometry.placement(), &other = grid.geometry.placement();
  std::vector<bool> inside(grid.size());
  if (same_size && (own.code <= 0 || other.code <= 0 || (own.matrix - other.matrix).norm() < 0.1)) {
    for (Index number = 0; number < grid.size(); ++number) inside[number] = image.voxels.values()[number] > 0;
  } else {
    const PlacedImage placed(path);
    const VoxelBox first = naming(path, [&] { return required_voxel(grid.voxel(0).acquisition); });
    for (Index number = 0; number < grid.size(); ++number) {
      const auto [i, j, k] = grid.place_of(number);
      const auto value = placed.at(first.centre + first.edges * Eigen::Vector3d(1.0 * i, 1.0 * j, 1.0 * k));
      if (!value && same_size)
        fail_on(path, "the mask has the grid's size but lies elsewhere; save it with the grid's affine");
      inside[number] = value > 0;
    }
  }
  if (std::ranges::count(inside, true) == 0) fail_on(path, "the mask holds none of the grid's voxels");
  return inside;
}

/// Reads the water scan, the mask and the tissue maps that a study names for a grid.
inline MapOptions read_map_options(const StudyEntry& entry, const VoxelGrid& grid) {
  MapOptions options;
  if (!entry.water.empty()) {
    if (!is_grid(entry.water.front()))
      fail_on(entry.water.front(),
              "a grid needs a water scan of each of its voxels, in NIfTI-MRS; or go without water");
    options.water = read_grid(entry.water.front(), grid.voxel(0).acquisition);
  }
  if (!entry.mask.empty()) options.mask = read_mask(entry.mask, grid);
  if (options.water && !entry.tissue_maps.empty()) {
    options.tissue = [images = std::vector<PlacedImage>(entry.tissue_maps.begin(), entry.tissue_maps.end())](
                         const VoxelBox& box) { return tissue_in(box, images); };
  }
  return options;
}

}  // namespace mcdrop::mrs
