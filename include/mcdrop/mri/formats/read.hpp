#pragma once

// A scan in any format.

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/io/inventory.hpp"
#include "mcdrop/mri/formats/dicom.hpp"
#include "mcdrop/mri/formats/fastmri.hpp"
#include "mcdrop/mri/formats/npy.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

enum class Format { nifti, fastmri, npy, dicom };

struct Extension {
  std::string_view ending;
  Format format{};
};

inline constexpr std::array<Extension, 12> extensions{{
    {".nii", Format::nifti},
    {".nii.gz", Format::nifti},
    {".hdr", Format::nifti},
    {".hdr.gz", Format::nifti},
    {".img", Format::nifti},
    {".img.gz", Format::nifti},
    {".h5", Format::fastmri},
    {".hdf5", Format::fastmri},
    {".npy", Format::npy},
    {".dcm", Format::dicom},
    {".dicom", Format::dicom},
    {".ima", Format::dicom},
}};

/// The entry of `extensions` that a file's name ends with, in any letter case.
inline std::optional<Extension> extension_of(const std::filesystem::path& path) {
  const std::string name = lower_case(path.filename().string());
  const auto* found = std::ranges::find_if(extensions, [&](const Extension& e) { return name.ends_with(e.ending); });
  return found == extensions.end() ? std::nullopt : std::optional(*found);
}

/// A file's format goes by its extension, except that a DICOM file may have any name, even one that ends in .img.
inline std::optional<Format> format_of(const std::filesystem::path& path) {
  const std::optional<Extension> extension = extension_of(path);
  std::error_code unreadable;
  const bool any_name = !extension || (extension->ending == ".img" &&
                                       !exists(std::filesystem::path(path).replace_extension(".hdr"), unreadable));
  if (any_name && is_regular_file(path, unreadable) && is_dicom(path)) {
    return Format::dicom;
  }
  return extension ? std::optional(extension->format) : std::nullopt;
}

/// For a file whose name is that of a format of scans that mcdrop does not read: the format, and how to convert it.
std::optional<std::string> conversion_advice(const std::filesystem::path& path);

/// Reads and checks the header of a file, or of a folder with one DICOM series. `DicomIndex` sorts a folder of several.
ScanFile open_scan(const std::filesystem::path& path);

inline Scan read_scan(const std::filesystem::path& path) { return read_scan(open_scan(path)); }

}  // namespace mcdrop::mri

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/formats/read_impl.hpp"
#endif
