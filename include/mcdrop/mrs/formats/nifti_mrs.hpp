#pragma once

#include <array>
#include <complex>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/nifti.hpp"
#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs {

namespace formats {

/// The scalar fields of the JSON extension. Of a list, which has an entry for each spectral axis, the first is taken.
inline Header parse_mrs_extension(std::string_view content) {
  const auto json = nlohmann::json::parse(content, nullptr, false);
  if (!json.is_object()) fail<FileError>("the NIfTI-MRS header extension is not valid JSON");
  check_unedited(!json.contains("EditPulse") || json["EditPulse"].empty());
  Header header;
  for (const auto& [key, entry] : json.items()) {
    const auto& value = entry.is_array() && !entry.empty() ? entry.front() : entry;
    if (value.is_string()) header.set(key, value.get<std::string>());
    if (value.is_number()) header.set(key, value.dump());
  }
  return header;
}

/// Dimensions 5 to 7 hold coils, transients and an indirect axis, unless a tag says otherwise.
inline void check_mrs_dimensions(const nifti_image& image, const Header& header) {
  if (image.ndim < 4) fail<FileError>("expected time as the fourth dimension, got ", image.ndim, " dimensions");
  check_one_voxel(image.nx * image.ny * image.nz == 1);
  check_points(image.nt);
  check_unedited(header.string("EditCondition").empty() && header.string("dim_5") != "DIM_EDIT" &&
                 header.string("dim_6") != "DIM_EDIT" && header.string("dim_7") != "DIM_EDIT");
  for (int axis = 5; axis <= image.ndim; ++axis) {
    std::string_view tag = header.string(text("dim_", axis));
    if (tag.empty()) tag = std::array{"DIM_COIL", "DIM_DYN", "DIM_INDIRECT_0"}[axis - 5];
    check_one_signal(image.dim[axis], tag == "DIM_COIL" ? "coils" : tag == "DIM_DYN" ? "transients" : "signals");
  }
}

inline Acquisition mrs_acquisition(const nifti_image& image, const Header& header) {
  const double seconds = image.time_units == NIFTI_UNITS_MSEC ? 1e-3 : image.time_units == NIFTI_UNITS_USEC ? 1e-6 : 1;
  Acquisition acquisition{.mhz = header.positive("SpectrometerFrequency"),
                          .bandwidth_hz = 1 / (image.dt * seconds),
                          .te_ms = header.positive("EchoTime", 1000),
                          .tr_ms = header.positive("RepetitionTime", 1000),
                          .sequence = sequence_in(header),
                          .nucleus = proton(header.string("ResonantNucleus"))};
  if (!acquisition.sequence && header.positive("MixingTime")) acquisition.sequence = Localisation::steam;
  return acquisition;
}

template <class Real>
Signal mrs_samples(const NiftiFile& file) {
  const auto voxels = file.voxels<std::complex<Real>>();
  const nifti_image& image = file.header();
  const Signal stored =
      Eigen::VectorX<std::complex<Real>>::Map(voxels.data(), std::ssize(voxels)).template cast<Complex>();
  return image.scl_slope == 0 ? stored : Signal(stored.array() * image.scl_slope + Complex(1, 1) * image.scl_inter);
}

}  // namespace formats

/// Reads a NIfTI-MRS file (Clarke et al. 2022) that holds one processed spectrum.
inline Fid read_nifti_mrs(const std::filesystem::path& path) {
  constexpr int mrs_extension = 44;
  const NiftiFile file(path);
  const nifti_image& image = file.header();
  const auto extension = file.extension(mrs_extension);
  if (!extension) file.refuse("this is a NIfTI image, not NIfTI-MRS: it has no header extension 44");
  if (image.datatype != DT_COMPLEX64 && image.datatype != DT_COMPLEX128) {
    file.refuse("expected complex numbers, got ", nifti_datatype_string(image.datatype));
  }
  const Acquisition acquisition = formats::naming(path, [&] {
    const formats::Header header = formats::parse_mrs_extension(*extension);
    formats::check_mrs_dimensions(image, header);
    return formats::mrs_acquisition(image, header);
  });
  return {image.datatype == DT_COMPLEX64 ? formats::mrs_samples<float>(file) : formats::mrs_samples<double>(file),
          acquisition};
}

}  // namespace mcdrop::mrs
