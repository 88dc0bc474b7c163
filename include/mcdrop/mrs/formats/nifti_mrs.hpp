#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/nifti.hpp"
#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

namespace formats {

inline constexpr int mrs_extension_code = 44;

/// False for an image.
inline bool is_meant_as_mrs(const NiftiFile& file) {
  return file.extension(mrs_extension_code) || std::string_view(file.header().intent_name).starts_with("mrs_") ||
         (file.header().datatype == DT_COMPLEX64 && file.header().nx == 1);
}

/// The scalar fields of the JSON extension. Of a list, which has an entry for each spectral axis, the first is taken.
/// What changes along a dimension is given as "dim_5_header EchoTime".
inline Header parse_mrs_extension(std::string_view content) {
  const auto json = nlohmann::json::parse(content, nullptr, false);
  if (!json.is_object()) fail<FileError>("the NIfTI-MRS header is not valid JSON");
  check_unedited(!json.contains("EditPulse") || json["EditPulse"].empty());
  Header header;
  for (const auto& [key, entry] : json.items()) {
    const auto& value = entry.is_array() && !entry.empty() ? entry.front() : entry;
    if (value.is_string()) header.set(key, value.get<std::string>());
    if (value.is_number()) header.set(key, value.dump());
    if (!value.is_object() || key.size() > 16) continue;
    for (const auto& inner : value.items()) header.set(key + ' ' + inner.key(), "changes");
  }
  return header;
}

/// The JSON file that BIDS keeps beside a scan.
inline std::filesystem::path sidecar_of(std::filesystem::path path) {
  if (lower_case(path.extension().string()) == ".gz") path.replace_extension();
  return path.replace_extension(".json");
}

struct CoilAxis {
  Index coils = 1, stride = 1;  ///< The stride counts signals.
};

/// Dimensions 5 to 7 hold coils, transients and an indirect axis, unless a tag says otherwise.
inline CoilAxis check_mrs_dimensions(const nifti_image& image, const Header& header) {
  if (image.ndim < 4) fail<FileError>("expected time as the fourth dimension, got ", image.ndim, " dimensions");
  check_one_voxel(image.nx * image.ny * image.nz == 1);
  check_points(image.nt, image.nvox / std::max<Index>(image.nt, 1));
  check_unedited(header.string("EditCondition").empty() && header.string("dim_5") != "DIM_EDIT" &&
                 header.string("dim_6") != "DIM_EDIT" && header.string("dim_7") != "DIM_EDIT");
  CoilAxis found;
  Index stride = 1;
  for (int axis = 5; axis <= image.ndim; stride *= image.dim[axis++]) {
    std::string_view tag = header.string(text("dim_", axis));
    if (tag.empty()) tag = std::array{"DIM_COIL", "DIM_DYN", "DIM_INDIRECT_0"}[axis - 5];
    const auto changes = [&](std::string_view key) {
      return !header.string(text("dim_", axis, "_header ", key)).empty();
    };
    check_unedited(!changes("EditCondition"));
    for (const char* key : {"EchoTime", "RepetitionTime", "InversionTime", "MixingTime", "ExcitationFlipAngle"}) {
      if (changes(key)) check_one_signal(image.dim[axis], text("values of ", key));
    }
    if (tag == "DIM_COIL" && found.coils == 1) {
      found = {image.dim[axis], stride};
    } else if (tag != "DIM_DYN" && tag != "DIM_MEAS" && tag != "DIM_PHASE_CYCLE") {
      check_one_signal(image.dim[axis],
                       text("signals along dimension ", axis, " that are neither coils nor transients"));
    }
  }
  if (found.coils > max_coils) fail<FileError>("expected at most ", max_coils, " coils, got ", found.coils);
  return found;
}

inline Acquisition mrs_acquisition(const nifti_image& image, const Header& header) {
  const double seconds = image.time_units == NIFTI_UNITS_MSEC ? 1e-3 : image.time_units == NIFTI_UNITS_USEC ? 1e-6 : 1;
  Acquisition acquisition{.mhz = megahertz(header.positive("SpectrometerFrequency")),
                          .bandwidth_hz = 1 / (image.dt * seconds),
                          .te_ms = header.positive("EchoTime", 1000),
                          .tr_ms = header.positive("RepetitionTime", 1000),
                          .sequence = sequence_in(header),
                          .nucleus = proton(header.string("ResonantNucleus"))};
  if (!acquisition.sequence && header.positive("MixingTime")) acquisition.sequence = Localisation::steam;
  return acquisition;
}

template <class Real>
Eigen::MatrixXcd mrs_signals(const NiftiFile& file, const CoilAxis& axis) {
  const auto voxels = file.voxels<std::complex<Real>>();
  const nifti_image& image = file.header();
  Eigen::MatrixXcd signals(image.nt, image.nvox / image.nt);
  for (Index j = 0; j < signals.cols(); ++j) {
    const Index coil = j / axis.stride % axis.coils;
    const Index transient = j % axis.stride + j / (axis.stride * axis.coils) * axis.stride;
    std::copy_n(voxels.begin() + j * image.nt, image.nt, signals.col(transient * axis.coils + coil).data());
  }
  if (image.scl_slope != 0) signals = signals.array() * image.scl_slope + Complex(1, 1) * image.scl_inter;
  return signals;
}

}  // namespace formats

/// Reads a NIfTI-MRS file (Clarke et al. 2022) of one voxel. A BIDS sidecar gives what its header does not state.
inline Recording read_nifti_mrs(const std::filesystem::path& path) {
  const NiftiFile file(path);
  const nifti_image& image = file.header();
  const auto extension = file.extension(formats::mrs_extension_code);
  if (!extension) file.refuse("this is not NIfTI-MRS, or is cut short: it has no header extension 44");
  if (image.datatype != DT_COMPLEX64 && image.datatype != DT_COMPLEX128) {
    file.refuse("expected complex numbers, got ", nifti_datatype_string(image.datatype));
  }
  Acquisition acquisition;
  const formats::CoilAxis axis = naming(path, [&] {
    const formats::Header header = formats::parse_mrs_extension(*extension);
    acquisition = formats::mrs_acquisition(image, header);
    return formats::check_mrs_dimensions(image, header);
  });
  if (const auto sidecar = formats::sidecar_of(path); exists(sidecar)) {
    acquisition = acquisition.completed_by(formats::parse_file(sidecar, [&](std::string_view content) {
      return formats::mrs_acquisition(image, formats::parse_mrs_extension(content));
    }));
  }
  const auto signals = image.datatype == DT_COMPLEX64 ? formats::mrs_signals<float> : formats::mrs_signals<double>;
  return {signals(file, axis), acquisition, axis.coils};
}

}  // namespace mcdrop::mrs
