#pragma once

// Finding and reading the user's scans, and telling them from the tool's own results.

#include <zlib.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mri/formats/nifti.hpp"
#include "report/console.hpp"
#include "report/inputs.hpp"

namespace mcdrop::mri::tool {

inline constexpr std::string_view signature = "mcdrop map of scan ";

/// The description in the header of each map of `scan`. A checksum of the voxels stands for the scan.
inline std::string provenance(const Scan& scan) {
  const auto* bytes = reinterpret_cast<const Bytef*>(scan.voxels.data());
  return text(signature, std::hex, crc32_z(0, bytes, scan.voxels.values().size_bytes()));
}

/// The description in a file's header; empty if it has no header that can be read.
inline std::string description_of(const std::filesystem::path& path) try {
  return NiftiFile(path).header().descrip;
} catch (const FileError&) {
  return {};
}

inline std::vector<report::Input> list_scans(const std::vector<std::string>& arguments, report::Console& console) {
  const auto is_result = [](const std::filesystem::path& path) { return description_of(path).starts_with(signature); };
  return report::list_inputs(arguments, {{".nii", ".nii.gz", ".hdr", ".hdr.gz"}, is_result}, console);
}

inline Scan read_scan(const report::Input& input, const report::Console& console) {
  Scan scan = read_nifti(input.path);
  if (scan.missing > 0) {
    console.warn(input.path.string(), ": ", scan.missing, " voxels are not finite, and are taken as 0");
  }
  return scan;
}

}  // namespace mcdrop::mri::tool
