#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/mrs/formats/conventions.hpp"
#include "mcdrop/mrs/formats/labels.hpp"

namespace mcdrop::mrs {

namespace formats {

/// A VAX F float: two little-endian words, the first with the sign, an exponent in excess 128 and the top of 0.1fff….
inline double vax_float(std::string_view bytes) {
  const auto byte = [&bytes](int i) -> std::uint32_t { return static_cast<unsigned char>(bytes[i]); };
  const std::uint32_t bits = byte(1) << 24 | byte(0) << 16 | byte(3) << 8 | byte(2);
  const int exponent = static_cast<int>(bits >> 23 & 0xFF);
  if (exponent == 0) return 0;
  const double magnitude = std::ldexp((bits & 0x7F'FFFF) | 0x80'0000, exponent - 128 - 24);
  return bits >> 31 != 0 ? -magnitude : magnitude;
}

/// What a SPAR file says of the SDAT file beside it.
struct Spar {
  Index points, rows;
  Recording recording;  ///< It has no signals yet.
};

/// Philips' axes are DICOM's, and the voxel is turned about the left-right, front-back and foot-head axes in turn.
inline std::optional<VoxelBox> spar_voxel(const Header& header) {
  const auto vector = [&](const char* suffix) { return vector_in(header, "", suffix, {"lr", "ap", "cc"}); };
  const Eigen::Vector3d angles = vector("_angulation") * std::numbers::pi / 180;
  Eigen::Matrix3d turn = Eigen::Matrix3d::Identity();
  for (int axis = 0; axis < 3; ++axis) turn *= Eigen::AngleAxisd(angles[axis], Eigen::Vector3d::Unit(axis)).matrix();
  return dicom_box(turn.col(0), turn.col(1), vector("_size"), vector("_off_center"));
}

inline Spar parse_spar(std::string_view content) {
  check_not_utf16(content);
  const Header header = parse_colon_lines(content);
  const auto says = [&header](std::string_view key, std::string_view word) {
    return lower_case(header.string(key)).find(word) != std::string::npos;
  };
  const Index points = header.count("samples"), rows = header.count("rows", 1);
  check_points(points, rows);
  for (const char* key : {"dim3_pnts", "volumes", "nr_of_slices_for_multislice", "nr_of_phase_encoding_profiles_ky"}) {
    check_one_voxel(header.count(key, 1) <= 1);
  }
  if (says("t1_measurement_enable", "yes") || says("t2_measurement_enable", "yes")) {
    check_one_signal(rows, "steps of a relaxation measurement");
  }
  check_time_domain(!says("dim1_ext", "ppm") && !says("dim1_ext", "hz") && !says("spec_col_extension", "ppm") &&
                    !says("spec_col_extension", "hz") &&
                    (header.string("spec_data_type").empty() || says("spec_data_type", "cf")));
  if (header.positive("dim1_t0_point")) {
    fail<FileError>("dim1_t0_point says that the signal starts before the top of the echo; export it as a half echo");
  }
  const auto te_ms = header.positive("echo_time");
  return {points,
          rows,
          {.signals = {},
           .acquisition = labelled({.mhz = megahertz(header.positive("synthesizer_frequency")),
                                    .bandwidth_hz = header.positive("sample_frequency"),
                                    .te_ms = te_ms ? te_ms : header.positive("spectrum_echo_time"),
                                    .tr_ms = header.positive("repetition_time"),
                                    .nucleus = proton(header.string("nucleus")),
                                    .voxel = says("volume_selection_enable", "no") ? std::nullopt : spar_voxel(header),
                                    .averages = header.positive("averages"),
                                    .scanner = "Philips"},
                                   {header.string("scan_id")}),
           // Some scanners say "yes" for a single voxel too, so the rows may or may not be a line of voxels.
           .unlabelled = says("phase_encoding_enable", "yes"),
           .inversion_ms = header.positive("spectrum_inversion_time").value_or(0)}};
}

/// Each row is a transient. Philips stores the conjugate of our convention.
inline Recording parse_sdat(std::string_view bytes, const Spar& spar) {
  check_size(std::ssize(bytes), 8 * spar.points * spar.rows, "bytes");
  Recording recording = spar.recording;
  recording.signals.resize(spar.points, spar.rows);
  for (Complex& point : recording.signals.reshaped()) {
    point = {vax_float(bytes), -vax_float(bytes.substr(4))};
    bytes.remove_prefix(8);
  }
  return recording;
}

/// The file of the same name with this extension in either letter case, if there is one.
inline std::optional<std::filesystem::path> file_beside(const std::filesystem::path& path, std::string_view extension) {
  for (const std::string& spelling : {std::string(extension), lower_case(extension)}) {
    auto file = std::filesystem::path(path).replace_extension(spelling);
    if (exists(file)) return file;
  }
  return std::nullopt;
}

inline std::filesystem::path philips_half(const std::filesystem::path& path, std::string_view extension) {
  if (lower_case(path.extension().string()) == lower_case(extension) || !exists(path)) return path;
  const auto half = file_beside(path, extension);
  if (!half) fail_on(path, "needs the ", extension, " file of the same name beside it");
  return *half;
}

}  // namespace formats

/// Reads a Philips pair, given its .SDAT or its .SPAR.
inline Recording read_philips(const std::filesystem::path& path) {
  const formats::Spar spar = formats::parse_file(formats::philips_half(path, ".SPAR"), formats::parse_spar);
  return formats::parse_file(formats::philips_half(path, ".SDAT"),
                             [&spar](std::string_view bytes) { return formats::parse_sdat(bytes, spar); });
}

}  // namespace mcdrop::mrs
