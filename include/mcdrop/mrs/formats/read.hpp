#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/formats/nifti_mrs.hpp"
#include "mcdrop/mrs/formats/philips.hpp"
#include "mcdrop/mrs/formats/siemens_rda.hpp"

namespace mcdrop::mrs {

struct FidFormat {
  std::string_view extension;
  Fid (*read)(const std::filesystem::path&);
};

inline constexpr std::array<FidFormat, 7> fid_formats{{{".raw", read_raw},
                                                       {".h2o", read_raw},
                                                       {".sdat", read_philips},
                                                       {".spar", read_philips},
                                                       {".rda", read_rda},
                                                       {".nii", read_nifti_mrs},
                                                       {".nii.gz", read_nifti_mrs}}};

/// Reads a spectrum or a water scan in the format that its extension names. `supplied` gives what the file does not
/// state. The result has a frequency, a bandwidth and finite samples that are not all zero.
inline Fid read_fid(const std::filesystem::path& path, const Acquisition& supplied = {}) {
  if (!exists(path)) fail<FileError>(path.string(), ": there is no such file");
  const std::string name = '.' + formats::lower_case(path.filename().string());  // LCModel calls some files just RAW.
  const auto* format =
      std::ranges::find_if(fid_formats, [&](const FidFormat& f) { return name.ends_with(f.extension); });
  if (format == fid_formats.end()) {
    fail<FileError>(path.string(), ": expected .RAW, .H2O, .SDAT, .SPAR, .rda, .nii or .nii.gz; ",
                    "spec2nii converts other formats to NIfTI-MRS");
  }
  Fid fid = format->read(path);
  formats::naming(path, [&] {
    formats::check_samples(fid.samples, "the signal");
    fid.acquisition = formats::reconciled(fid.acquisition, supplied);
  });
  return fid;
}

}  // namespace mcdrop::mrs
