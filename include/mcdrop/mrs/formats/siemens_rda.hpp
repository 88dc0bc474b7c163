#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>

#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs {

namespace formats {

/// An .rda file gives the dwell time in whole µs: 833 for the 833.4 of 1200 Hz, which moves small ratios by 3 %.
/// The scanner's own follows from the round bandwidth that was asked for: it samples twice as fast, in steps of 0.1 µs.
inline std::optional<double> rda_bandwidth_hz(std::optional<double> dwell_us) {
  if (!dwell_us) return std::nullopt;
  const double stated_hz = 1e6 / *dwell_us, asked_hz = 100 * std::round(stated_hz / 100);
  const double true_us = 0.2 * std::round(5e6 / asked_hz);
  const bool rounded = *dwell_us == std::round(*dwell_us) && stated_hz != std::round(stated_hz);
  return rounded && std::abs(true_us - *dwell_us) < 1 ? 1e6 / true_us : stated_hz;
}

inline Fid parse_rda(std::string_view content) {
  constexpr std::string_view last_line = ">>> End of header <<<";
  const auto header_end = content.find(last_line);
  if (header_end == std::string_view::npos) {
    fail<FileError>("found no \"", last_line, "\": the file is cut short, or is not a Siemens .rda file");
  }
  const Header header = parse_colon_lines(content.substr(0, header_end));
  for (int axis = 0; axis < 3; ++axis) check_one_voxel(header.count(text("CSIMatrixSize[", axis, ']'), 1) <= 1);
  const Index points = header.count("VectorSize");
  check_points(points);
  Fid fid{Signal(points),
          {.mhz = header.positive("MRFrequency"),
           .bandwidth_hz = rda_bandwidth_hz(header.positive("DwellTime")),
           .te_ms = header.positive("TE"),
           .tr_ms = header.positive("TR"),
           .sequence = sequence_in(header),
           .nucleus = proton(header.string("Nucleus"))}};

  std::string_view data = content.substr(header_end);
  take_line(data);
  check_size(std::ssize(data), points * Index{sizeof(Complex)}, "bytes of data");
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(fid.samples.data(), data.data(), data.size());
  return fid;
}

}  // namespace formats

inline Fid read_rda(const std::filesystem::path& path) { return formats::parse_file(path, formats::parse_rda); }

}  // namespace mcdrop::mrs
