#pragma once

#include "mcdrop/mri/formats/read.hpp"

namespace mcdrop::mri {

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

MCDROP_DEFINITION ScanFile open_scan(const std::filesystem::path& path) {
  const std::optional<Format> format = is_directory(path) ? Format::dicom : format_of(path);
  if (format == Format::dicom) return detail::open_only_series(path);
  if (format == Format::fastmri) return open_fastmri(path);
  if (format == Format::npy) return open_npy(path);
  if (format == Format::nifti) return open_nifti(path);
  read_part(path, 0, 1);  // A file that cannot be read is reported as that.
  fail_on(path, "not a scan; expected NIfTI, Analyze, DICOM, fastMRI's .h5 or .npy");
}

}  // namespace mcdrop::mri
