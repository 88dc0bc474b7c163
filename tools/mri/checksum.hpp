#pragma once

#include <string>

#include "mcdrop/io/hash.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri::tool {

using mcdrop::checksum;

inline std::string checksum(const Scan& scan) { return checksum(bytes_of(scan.voxels.values())); }

/// The checksum of a scan's shape and geometry.
inline std::string checksum(const Shape& shape, Index volumes, const Geometry& geometry) {
  std::string fields = text(shape, volumes, ' ', geometry.rank, ' ', geometry.units);
  for (const double step : geometry.spacing) fields += text(' ', step);
  for (const Placement& placement : {geometry.qform, geometry.sform}) {
    fields += text(' ', placement.code);
    for (const double value : placement.matrix.reshaped()) fields += text(' ', value);
  }
  return checksum(fields);
}

}  // namespace mcdrop::mri::tool
