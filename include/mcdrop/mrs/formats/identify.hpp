#pragma once

// Which format a file has, and which files of a folder hold spectra.

#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/io/inventory.hpp"
#include "mcdrop/mrs/formats/dicom_mrs.hpp"
#include "mcdrop/mrs/formats/extensions.hpp"
#include "mcdrop/mrs/formats/jmrui.hpp"
#include "mcdrop/mrs/formats/nifti_mrs.hpp"

namespace mcdrop::mrs::formats {

/// A DICOM file's class comes this early in it, which spares parsing thousands of images.
inline constexpr Index telling_bytes = 1024;

/// DICOM files go by any name, and their numbers can end in what looks like GE's extension.
inline Extension format_of(const std::filesystem::path& path) {
  const Extension named = extension_of(path);
  const bool open = named.format == Format::unknown || named.format == Format::foreign || named.format == Format::dicom;
  if (!open || !is_regular_file(path) || !is_dicom(path)) return named;
  if (read_part(path, 0, telling_bytes).find(philips_spectrum_class) == std::string::npos) return {"", Format::dicom};
  return {"", Format::foreign, "Philips' classic DICOM spectrum", "philips_dcm"};
}

/// What to do with a file of a foreign format. `file` is its name as a shell takes it.
inline std::string conversion_advice(const Extension& foreign, std::string_view file) {
  return text("convert ", foreign.title, " to NIfTI-MRS first: spec2nii ", foreign.converter, ' ', file);
}

/// Whether a file that lies in a folder is meant as a spectrum. One that is too damaged to tell counts as one, so that
/// its reader reports the damage.
inline Verdict judge(const std::filesystem::path& path) try {
  const Extension found = format_of(path);
  static const Verdict use{Verdict::use}, image{Verdict::routine, "an image"};
  if (found.format == Format::unknown) {
    return path.extension() == ".json" ? Verdict{Verdict::routine, "a sidecar, read only with its spectrum"}
                                       : Verdict{Verdict::unknown};
  }
  if (found.format == Format::foreign) return {Verdict::notable, conversion_advice(found, "FILE")};
  if (found.format == Format::nifti) return is_meant_as_mrs(NiftiFile(path)) ? use : image;
  if (found.format != Format::jmrui && found.format != Format::dicom) return use;
  std::string start = read_part(path, 0, telling_bytes);
  if (found.format == Format::jmrui) {
    std::erase(start, '\0');  // UTF-16 is then refused by name, and not passed over.
    return start.find(jmrui_title) != std::string::npos ? use : Verdict{Verdict::unknown};
  }
  if (std::ssize(start) < telling_bytes || !is_dicom(path) ||
      start.find(standard_spectroscopy_class) != std::string::npos)
    return use;
  return start.find(siemens_non_image_class) != std::string::npos && is_dicom_spectrum(DicomFile(path)) ? use : image;
} catch (const FileError&) {
  return {Verdict::use};
}

}  // namespace mcdrop::mrs::formats
