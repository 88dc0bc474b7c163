#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "mcdrop/mrs/formats/conventions.hpp"
#include "mcdrop/mrs/formats/labels.hpp"

namespace mcdrop::mrs::formats {

/// Syngo XA states no VOIPosition, and its PositionVector is then the voxel's centre.
inline std::optional<VoxelBox> rda_voxel(const Header& header) {
  const Eigen::Vector3d centre = vector_in(header, "VOIPosition", "", {"Sag", "Cor", "Tra"});
  return dicom_box(vector_in(header, "RowVector[", "]"), vector_in(header, "ColumnVector[", "]"),
                   vector_in(header, "", "", {"PixelSpacingCol", "PixelSpacingRow", "SliceThickness"}),
                   centre.allFinite() ? centre : vector_in(header, "PositionVector[", "]"));
}

inline Recording parse_rda(std::string_view content) {
  constexpr std::string_view last_line = ">>> End of header <<<";
  const auto header_end = content.find(last_line);
  if (header_end == std::string_view::npos) {
    fail<FileError>("found no \"", last_line, "\": the file is cut short, or is not a Siemens .rda file");
  }
  const Header header = parse_colon_lines(content.substr(0, header_end));
  for (int axis = 0; axis < 3; ++axis) check_one_voxel(header.count(text("CSIMatrixSize[", axis, ']'), 1) <= 1);
  const Index points = header.count("VectorSize");
  check_points(points);
  Recording recording{.signals = Eigen::MatrixXcd(points, 1),
                      .acquisition = {.mhz = megahertz(header.positive("MRFrequency")),
                                      .bandwidth_hz = rda_bandwidth(reciprocal(header.positive("DwellTime", 1e-6))),
                                      .te_ms = header.positive("TE"),
                                      .tr_ms = header.positive("TR"),
                                      .nucleus = proton(header.string("Nucleus")),
                                      .voxel = rda_voxel(header),
                                      .averages = header.positive("NumberOfAverages"),
                                      .scanner = scanner_in(text("Siemens ", header.string("ModelName")))},
                      .inversion_ms = header.positive("TI").value_or(0)};
  set_sequence(recording.acquisition, header, header.positive("TM"));

  std::string_view data = content.substr(header_end);
  take_line(data);
  check_size(std::ssize(data), points * Index{sizeof(Complex)}, "bytes of data");
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(recording.signals.data(), data.data(), data.size());
  return recording;
}

}  // namespace mcdrop::mrs::formats
