#pragma once

// A scan in any format.

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mri/formats/dicom.hpp"
#include "mcdrop/mri/formats/fastmri.hpp"
#include "mcdrop/mri/formats/nifti.hpp"
#include "mcdrop/mri/formats/npy.hpp"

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

/// The one that a file's name ends with, in any letter case.
inline std::optional<Extension> extension_of(const std::filesystem::path& path) {
  const std::string name = lower_case(path.filename().string());
  const auto* found = std::ranges::find_if(extensions, [&](const Extension& e) { return name.ends_with(e.ending); });
  return found == extensions.end() ? std::nullopt : std::optional(*found);
}

/// By the extension, except that DICOM files have any name, .img among them.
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

namespace detail {

inline ScanFile open_only_series(const std::filesystem::path& path) {
  DicomIndex index;
  if (!is_directory(path)) {
    index.add(path);
  } else {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      if (!entry.path().filename().string().starts_with('.') && format_of(entry) == Format::dicom) index.add(entry);
    }
  }
  std::vector<DicomSeries> series = index.series();
  std::erase_if(series, [](const DicomSeries& one) { return one.kind != ImageKind::magnitude; });
  if (series.size() != 1) {
    fail_on(path, "expected one DICOM series of magnitude images, got ", series.size());
  }
  return open_dicom(series[0]);
}

}  // namespace detail

/// Reads and checks the header of a file, or of a folder with one DICOM series. `DicomIndex` sorts a folder of several.
inline ScanFile open_scan(const std::filesystem::path& path) {
  const std::optional<Format> format = is_directory(path) ? Format::dicom : format_of(path);
  if (format == Format::dicom) return detail::open_only_series(path);
  if (format == Format::fastmri) return open_fastmri(path);
  if (format == Format::npy) return open_npy(path);
  if (format == Format::nifti) return open_nifti(path);
  read_part(path, 0, 1);  // A file that cannot be read is reported as that.
  fail_on(path, "not a scan; expected NIfTI, Analyze, DICOM, fastMRI's .h5 or .npy");
}

inline Scan read_scan(const std::filesystem::path& path) { return read_scan(open_scan(path)); }

}  // namespace mcdrop::mri
