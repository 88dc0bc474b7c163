#pragma once

#include <zlib.h>

#include <span>
#include <string>
#include <string_view>

#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri::tool {

/// CRC-32 in hexadecimal. It tells contents apart, and says nothing of them.
inline std::string checksum(std::span<const std::byte> bytes) {
  return text(std::hex, crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

inline std::string checksum(std::string_view bytes) { return checksum(std::as_bytes(std::span(bytes))); }
inline std::string checksum(const Scan& scan) { return checksum(std::as_bytes(scan.voxels.values())); }

/// Of how the voxels are laid out, and where they lie.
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
