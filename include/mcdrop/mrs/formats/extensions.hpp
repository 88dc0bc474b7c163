#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/mrs/formats/header.hpp"

namespace mcdrop::mrs::formats {

enum class Format { unknown, lcmodel, philips, rda, nifti, jmrui, dicom, ge, twix };

inline constexpr auto extensions = std::to_array<std::pair<std::string_view, Format>>({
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
    {".7", Format::ge},
    {".dat", Format::twix},
});

/// The entry of `extensions` that a file's name ends with, in either case. LCModel calls some files just RAW.
inline std::pair<std::string_view, Format> extension_of(const std::filesystem::path& path) {
  const std::string name = '.' + lower_case(path.filename().string());
  for (const auto& entry : extensions) {
    if (name.ends_with(entry.first)) return entry;
  }
  return {"", Format::unknown};
}

}  // namespace mcdrop::mrs::formats
