#pragma once

#include <bit>
#include <cstring>
#include <filesystem>
#include <string_view>

#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs {

namespace formats {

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
           .bandwidth_hz = reciprocal(header.positive("DwellTime", 1e-6)),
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
