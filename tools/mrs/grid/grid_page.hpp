#pragma once

#include <string>
#include <string_view>

#include "mcdrop/io/file.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"

namespace mcdrop::mrs::tool {

/// One page with a grid's maps, and each voxel's fit. `setting` says how the grid was measured and analysed.
void write_grid_page(PendingFile& file, std::string_view name, const VoxelGrid& grid, const Maps& maps,
                     std::string_view setting);

/// The median of one of `Maps::values` over the voxels that have results.
double median_over_fitted(const Maps& maps, const std::string& key);

}  // namespace mcdrop::mrs::tool
