#pragma once

#include "common/tool.hpp"

namespace mcdrop::mri::tool {

inline constexpr const char* train_example = "mcdrop-mri train scans/ --out model.safetensors";
inline constexpr const char* map_example = "mcdrop-mri map scan.nii.gz --model model.safetensors --out maps/";

void add_train_command(tools::Tool& tool);
void add_map_command(tools::Tool& tool);

}  // namespace mcdrop::mri::tool
