#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/hash.hpp"
#include "mcdrop/io/imaging/nifti.hpp"
#include "mcdrop/mrs/formats/conventions.hpp"
#include "mcdrop/mrs/formats/labels.hpp"
#include "mcdrop/mrs/signal/voxel_grid.hpp"

namespace mcdrop::mrs {

namespace formats {

inline constexpr int mrs_extension_code = 44;
inline constexpr std::string_view hadamard_editing = "more than two conditions, as in HERMES";

/// Whether the file is meant as NIfTI-MRS, and not as an image.
inline bool is_meant_as_mrs(const NiftiFile& file) {
  return file.extension(mrs_extension_code) || file.header().intent_name.starts_with("mrs_") ||
         (file.header().datatype == imaging::NiftiHeader::complex64 && file.header().extent(1) == 1);
}

/// Sets a field from a JSON value. Of a list, which has an entry for each spectral axis, the first is taken.
inline void set_field(Header& header, std::string_view key, const nlohmann::json& entry) {
  const auto& value = entry.is_array() && !entry.empty() ? entry.front() : entry;
  if (value.is_string() && !value.get_ref<const std::string&>().empty()) header.set(key, value.get<std::string>());
  if (value.is_number()) header.set(key, value.dump());
}

/// A field that is given for each signal, as a list or as a start and an increment, gets the first one's value. If it
/// changes what the signals mean and is not the same for all, "what changes" names it.
inline void set_shared_field(Header& header, const std::string& key, const nlohmann::json& values) {
  static constexpr std::array telling{"EchoTime",   "RepetitionTime",       "InversionTime", "ExcitationFlipAngle",
                                      "MixingTime", "AcquisitionStartTime", "RxOffset",      "Bvalue"};
  const bool stepped = values.contains("start");
  const bool changes =
      stepped ? values.contains("increment") && values["increment"] != 0
              : values.is_array() && std::ranges::any_of(values, [&](const auto& value) { return value != values[0]; });
  if (changes && std::ranges::count(telling, key) > 0) header.set("what changes", key);
  const LabelWords words(key);
  if (changes && words.has({" bval", " b val", " bvec", " diffusion"}))
    header.set("what changes", "diffusion weighting");
  if (changes && words.has({" stim", " task", " paradigm"}))
    header.set("what changes", "a functional series' stimulus");
  if (key == "EditCondition" && values.is_array() && std::set<nlohmann::json>(values.begin(), values.end()).size() > 2)
    header.set("other editing", hadamard_editing);
  set_field(header, key, stepped ? values["start"] : values);
}

/// Each condition's pulse lies on GABA's line at 1.9 ppm, or far beyond the water. Any other place edits something
/// else.
inline void add_editing_pulses(Header& header, const nlohmann::json& conditions) {
  for (const auto& pulse : conditions) {
    header.set("edited", "yes");
    if (!pulse.contains("PulseOffset")) continue;
    for (const auto& ppm : pulse["PulseOffset"]) {
      if (ppm.is_number() && is_within(ppm.get<double>(), 0.5, 5.5) && std::abs(ppm.get<double>() - 1.9) > 0.15)
        header.set("other editing", text("a target at ", ppm.get<double>(), " ppm"));
    }
  }
}

/// Adds the fields of the JSON extension, or of a BIDS sidecar, to `header`, in place of any that it has.
inline void add_json_fields(Header& header, std::string_view content) {
  const auto json = nlohmann::json::parse(content, nullptr, false);
  if (!json.is_object()) fail<FileError>("the NIfTI-MRS header is not valid JSON");
  for (const auto& [key, value] : json.items()) {
    if (lower_case(key) != "other editing") set_field(header, key, value);  // That field holds only our own words.
  }
  if (json.contains("EditPulse")) add_editing_pulses(header, json["EditPulse"]);
  if (json.contains("EchoTime")) set_shared_field(header, "EchoTime", json["EchoTime"]);
  for (const char* axis : {"dim_5_header", "dim_6_header", "dim_7_header"}) {
    if (!json.contains(axis) || !json[axis].is_object()) continue;
    for (const auto& field : json[axis].items()) {
      set_shared_field(header, field.key(), field.value().contains("Value") ? field.value()["Value"] : field.value());
    }
  }
  if (!json.contains("ProcessingApplied")) return;
  for (const auto& step : json["ProcessingApplied"]) {
    if (step.contains("Method") && step["Method"] == "Eddy current correction") header.set("eddy corrected", "yes");
  }
}

inline Index voxels_in(const imaging::NiftiHeader& image) {
  return image.extent(1) * image.extent(2) * image.extent(3);
}
inline Index signals_per_voxel(const imaging::NiftiHeader& image) { return image.values_from(5); }

struct CoilAxis {
  Index coils = 1, stride = 1;  ///< `stride` is how many signals lie between one coil and the next.
};

/// Dimensions 5 to 7 hold coils, transients and an indirect axis, unless a tag says otherwise. The two
/// conditions of editing count as transients, and set the header's field "edited".
inline CoilAxis check_mrs_dimensions(const imaging::NiftiHeader& image, Header& header) {
  if (image.dim[0] < 4) fail<FileError>("expected time as the fourth dimension, got ", image.dim[0], " dimensions");
  const int unit = geometry_of(image).time_unit();
  check_time_domain(unit != imaging::Geometry::hertz && unit != imaging::Geometry::ppm);
  check_points(image.extent(4), signals_per_voxel(image));
  if (!header.string("EditCondition").empty()) header.set("edited", "yes");
  if (const auto key = header.string("what changes"); !key.empty()) {
    check_one_signal(signals_per_voxel(image), text("values of ", key));
  }
  CoilAxis found;
  Index stride = 1;
  for (int axis = 5; axis <= image.dim[0]; stride *= image.dim[axis++]) {
    std::string_view tag = header.string(text("dim_", axis));
    if (tag.empty()) tag = std::array{"DIM_COIL", "DIM_DYN", "DIM_INDIRECT_0"}[axis - 5];
    if (tag == "DIM_COIL" && found.coils == 1) {
      found = {image.dim[axis], stride};
    } else if ((tag == "DIM_ISIS" || tag == "DIM_METCYCLE") && image.dim[axis] > 1) {
      fail<FileError>("the signals along ", tag, " have yet to be subtracted; do that first, as fsl_mrs_proc can");
    } else if (tag == "DIM_EDIT") {
      if (image.dim[axis] > 2)
        fail<FileError>("this is edited data of ", hadamard_editing, "; only MEGA-PRESS for GABA can be quantified");
      header.set("edited", "yes");
    } else if (tag != "DIM_DYN" && tag != "DIM_MEAS" && tag != "DIM_PHASE_CYCLE") {
      check_one_signal(image.dim[axis],
                       text("signals along dimension ", axis, " that are neither coils nor transients"));
    }
  }
  if (found.coils > max_coils) fail<FileError>("expected at most ", max_coils, " coils, got ", found.coils);
  return found;
}

/// The specification places the voxel by the qform. Some writers set only the sform.
inline std::optional<VoxelBox> mrs_voxel(const imaging::Geometry& geometry) {
  if (geometry.placement().code <= 0) return std::nullopt;
  const Eigen::Matrix4d matrix =
      geometry.unit_in_mm() * (geometry.qform.code > 0 ? geometry.qform : geometry.sform).matrix;
  return checked_box({matrix.topLeftCorner<3, 3>(), matrix.topRightCorner<3, 1>()});
}

inline Acquisition mrs_acquisition(const imaging::NiftiHeader& image, const Header& header, Index transients) {
  const imaging::Geometry geometry = geometry_of(image);
  const double bandwidth_hz = 1 / (geometry.spacing[3] * geometry.unit_in_seconds());
  const auto stated_hz = header.positive("SpectralWidth");
  if (stated_hz && std::abs(*stated_hz / bandwidth_hz - 1) > 0.01 && is_within(bandwidth_hz, 100, 100'000)) {
    fail<FileError>("SpectralWidth is ", *stated_hz, " Hz, but the dwell time in pixdim[4] gives ", bandwidth_hz,
                    " Hz");
  }
  const bool from_rda = lower_case(header.string("OriginalFile")).ends_with(".rda");
  Acquisition acquisition{
      .mhz = megahertz(header.positive("SpectrometerFrequency")),
      .bandwidth_hz = !is_within(bandwidth_hz, 100, 100'000) && stated_hz ? stated_hz
                      : from_rda                                          ? rda_bandwidth(bandwidth_hz)
                                                                          : bandwidth_hz,
      .te_ms = header.positive("EchoTime", 1000),
      .tr_ms = header.positive("RepetitionTime", 1000),
      .nucleus = proton(header.string("ResonantNucleus")),
      .voxel = mrs_voxel(geometry),
      .averages = header.positive("NumberOfTransients", 1.0 / transients),
      .scanner = scanner_in(text(header.string("Manufacturer"), ' ', header.string("ManufacturersModelName"))),
      .eddy_corrected = !header.string("eddy corrected").empty()};
  set_sequence(acquisition, header, header.positive("MixingTime", 1000));
  return acquisition;
}

template <class Real>
VoxelGrid mrs_grid(const NiftiFile& file, Header& header) {
  const imaging::NiftiHeader& image = file.header();
  const CoilAxis axis = check_mrs_dimensions(image, header);
  const Index count = signals_per_voxel(image);
  const Recording blank{.signals = {},
                        .acquisition = mrs_acquisition(image, header, count / axis.coils),
                        .coils = axis.coils,
                        .inversion_ms = header.positive("InversionTime", 1000).value_or(0)};
  const double start = header.number("AcquisitionStartTime").value_or(0);
  const double receiver_ppm =
      header.number("SpecFreqChemShift").value_or(centre_ppm) + header.number("RxOffset").value_or(0);
  const auto samples = std::make_shared<const std::vector<std::complex<Real>>>(file.complex_voxels<Real>());

  VoxelGrid grid{{image.extent(1), image.extent(2), image.extent(3)}, {}, geometry_of(image)};
  grid.geometry.rank = 3;
  grid.content = digest(bytes_of(std::span(*samples)));
  grid.voxel = [=, points = image.extent(4), scaling = imaging::detail::scaling_of(image)](Index number) {
    Recording recording = blank;
    Eigen::MatrixXcd& signals = recording.signals;
    signals.resize(points, count);
    for (Index j = 0; j < count; ++j) {
      const Index coil = j / axis.stride % axis.coils;
      const Index transient = j % axis.stride + j / (axis.stride * axis.coils) * axis.stride;
      for (Index n = 0; n < points; ++n)
        signals(n, transient * axis.coils + coil) = (*samples)[(j * points + n) * grid.size() + number];
    }
    signals = signals.array() * scaling.slope + Complex(1, 1) * scaling.intercept;
    if (auto& box = recording.acquisition.voxel) {
      const auto [i, j, k] = grid.place_of(number);
      box->centre += box->edges * Eigen::Vector3d(1.0 * i, 1.0 * j, 1.0 * k);
    }
    start_at_echo(recording, start, "AcquisitionStartTime");
    centre_on_water(recording, receiver_ppm);
    return recording;
  };
  return grid;
}

/// Reads a NIfTI-MRS file (Clarke et al. 2022). A BIDS sidecar gives what its header does not state.
inline VoxelGrid read_nifti_voxels(const NiftiFile& file, const std::filesystem::path& path) {
  const int type = file.header().datatype;
  const auto extension = file.extension(mrs_extension_code);
  if (!extension) file.refuse("this is not NIfTI-MRS, or is cut short: it has no header extension 44");
  if (type != imaging::NiftiHeader::complex64 && type != imaging::NiftiHeader::complex128)
    file.refuse("expected complex numbers, got ", file.type().kind == 'c' ? "ones of 256 bits" : "real ones");
  Header header;
  for (const auto& sidecar : sidecars_of(path)) {
    parse_file(sidecar, [&](std::string_view content) { add_json_fields(header, content); });
  }
  return naming(path, [&] {
    add_json_fields(header, *extension);
    return type == imaging::NiftiHeader::complex64 ? mrs_grid<float>(file, header) : mrs_grid<double>(file, header);
  });
}

}  // namespace formats

/// Reads a NIfTI-MRS file of one voxel.
inline Recording read_nifti_mrs(const std::filesystem::path& path) {
  const NiftiFile file(path);
  if (file.extension(formats::mrs_extension_code) && formats::voxels_in(file.header()) > 1)
    file.refuse("this is multi-voxel data, where one voxel was expected");
  return naming(path, [&] { return formats::read_nifti_voxels(file, path).voxel(0); });
}

}  // namespace mcdrop::mrs
