#pragma once

#include <string>

#include "common/results/csv.hpp"
#include "mcdrop/mri/map/maps.hpp"

namespace mcdrop::mri::tool {

/// NAME.csv, with a row for each plane. Slices keep the numbers that they have in the input.
inline std::string figures_table(const Maps& maps, Index first_slice) {
  std::string table =
      tools::csv_row("slice", "entropy_image", "entropy_sd", "mutual_information", "explained", "tissue_entropy_image",
                     "tissue_entropy_sd", "tissue_mutual_information", "tissue_explained", "tissue_voxels",
                     "tissue_mean_sd", "volume", "tissue_mean_sd_z");
  for (Index n = 0; n < maps.image.planes(); ++n) {
    const RegionFigures& region = maps.figures[n].tissue;
    const Information& whole = maps.figures[n].whole.information;
    const Information& tissue = region.information;
    table += tools::csv_row(first_slice + n % maps.image.slices(), whole.entropy_x, whole.entropy_y, whole.mutual,
                            whole.explained(), tissue.entropy_x, tissue.entropy_y, tissue.mutual, tissue.explained(),
                            region.voxels, region.mean_sd, n / maps.image.slices(), maps.figures[n].tissue_mean_sd_z);
  }
  return table;
}

}  // namespace mcdrop::mri::tool
