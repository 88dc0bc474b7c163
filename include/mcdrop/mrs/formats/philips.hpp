#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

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
  Acquisition acquisition;
};

inline Spar parse_spar(std::string_view content) {
  check_not_utf16(content);
  const Header header = parse_colon_lines(content);
  const auto enabled = [&header](std::string_view key) {
    return lower_case(header.string(key)).find("yes") != std::string::npos;
  };
  Spar spar{header.count("samples"),
            header.count("rows", 1),
            {.mhz = header.positive("synthesizer_frequency", 1e-6),
             .bandwidth_hz = header.positive("sample_frequency"),
             .te_ms = header.positive("echo_time"),
             .tr_ms = header.positive("repetition_time"),
             .sequence = sequence_in(header.string("scan_id")),
             .nucleus = proton(header.string("nucleus"))}};
  check_one_voxel(!enabled("phase_encoding_enable") && header.count("dim3_pnts", 1) <= 1 &&
                  header.count("volumes", 1) <= 1);
  check_points(spar.points, spar.rows);
  if (enabled("t1_measurement_enable") || enabled("t2_measurement_enable")) {
    check_one_signal(spar.rows, "steps of a relaxation measurement");
  }
  return spar;
}

/// Each row is a transient. Philips stores the conjugate of our convention.
inline Recording parse_sdat(std::string_view bytes, const Spar& spar) {
  check_size(std::ssize(bytes), 8 * spar.points * spar.rows, "bytes");
  Recording recording{Eigen::MatrixXcd(spar.points, spar.rows), spar.acquisition};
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
