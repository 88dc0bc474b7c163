#pragma once

#include <vector>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/mri/map/figures.hpp"
#include "mcdrop/mri/scan/scan.hpp"
#include "mcdrop/mri/scan/tissue.hpp"

namespace mcdrop::mri {

/// The result of mapping. The three scans share one grid, and are in the input's units.
struct Maps {
  Scan image, mean, sd;
  TissueMask tissue;
  std::vector<SliceFigures> figures{};    ///< One for each plane.
  Precision precision = Precision::fp32;  ///< `int8` if the passes over any slice ran in 8 bits.
};

}  // namespace mcdrop::mri
