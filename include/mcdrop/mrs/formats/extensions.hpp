#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/io/text.hpp"

namespace mcdrop::mrs::formats {

/// `foreign` stands for the formats that we know and do not read.
enum class Format { unknown, lcmodel, philips, rda, nifti, jmrui, dicom, foreign };

struct Extension {
  std::string_view ending;
  Format format;
  std::string_view title{}, converter{};  ///< For a foreign format: its name, and spec2nii's command for it.
};

inline constexpr auto extensions = std::to_array<Extension>({
    {".raw", Format::lcmodel},
    {".h2o", Format::lcmodel},
    {".sdat", Format::philips},
    {".spar", Format::philips},
    {".rda", Format::rda},
    {".nii", Format::nifti},
    {".nii.gz", Format::nifti},
    {".txt", Format::jmrui},
    {".ima", Format::dicom},
    {".dcm", Format::dicom},
    {".7", Format::foreign, "a GE P-file", "ge"},
    {".dat", Format::foreign, "Siemens twix data", "twix -e image"},
    {".data", Format::foreign, "Philips raw data, with its .list and .SPAR files,", "philips_dl"},
    {".mrui", Format::foreign, "jMRUI's binary format", "jmrui"},
    {".procpar", Format::foreign, "the folder of Varian data", "varian"},
    {".fid", Format::foreign, "Bruker data", "bruker -m FID"},
    {".job0", Format::foreign, "Bruker data", "bruker -m FID"},
});

/// The entry of `extensions` that a file's name ends with, in either case. Some files are called just RAW, or fid.
inline Extension extension_of(const std::filesystem::path& path) {
  const std::string name = '.' + lower_case(path.filename().string());
  for (const Extension& entry : extensions) {
    if (name.ends_with(entry.ending)) return entry;
  }
  return {"", Format::unknown};
}

/// A file's name without that extension.
inline std::string stem_of(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return name.substr(0, name.size() - std::min(extension_of(path).ending.size(), name.size()));
}

}  // namespace mcdrop::mrs::formats
