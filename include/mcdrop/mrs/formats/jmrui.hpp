#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/formats/conventions.hpp"
#include "mcdrop/mrs/formats/labels.hpp"

namespace mcdrop::mrs::formats {

/// The first line of jMRUI's text files.
inline constexpr std::string_view jmrui_title = "jMRUI Data Textfile";

/// jMRUI numbers the nuclei, from 0 for an unknown one. Other writers of its format name them.
inline std::string_view jmrui_nucleus(const Header& header) {
  static constexpr std::array<std::string_view, 6> numbered{"", "1H", "31P", "13C", "19F", "23Na"};
  const std::string_view stated = header.string("TypeOfNucleus");
  const auto code = parse_decimal(stated);
  return code && is_within(*code, 0, numbered.size() - 1) ? numbered[static_cast<int>(*code)] : stated;
}

/// The first two columns of `table`, which starts on line `line` of its file. The others hold the Fourier transform.
inline std::vector<Complex> jmrui_points(std::string_view table, Index line) {
  std::vector<Complex> points;
  for (; !table.empty(); ++line) {
    std::string_view row = trimmed(take_line(table));
    if (row.empty() || row.starts_with("Signal")) continue;
    std::array<double, 2> parts{};
    for (double& part : parts) {
      const std::string_view word = row.substr(0, row.find_first_of(blanks));
      const auto number = parse_decimal(word);
      if (!number)
        fail<FileError>("line ", line, ": expected two numbers", table.empty() ? ": the file is cut short" : "");
      part = *number;
      row = trimmed(row.substr(word.size()));
    }
    points.emplace_back(parts[0], -parts[1]);  // jMRUI stores the conjugate of our convention.
  }
  return points;
}

/// Lines of `key: value`, the columns' headings, then each signal under a line "Signal 1 out of 2 in file".
inline Recording parse_jmrui(std::string_view content) {
  check_not_utf16(content);
  if (content.find(jmrui_title) == std::string_view::npos) {
    fail<FileError>("found no \"", jmrui_title, "\": this is not jMRUI's text format");
  }
  const auto headings = content.find("sig(real)");
  if (headings == std::string_view::npos) {
    fail<FileError>("found no column sig(real): the file is cut short, or was saved without its signal");
  }
  const std::string_view above = content.substr(0, headings);
  const Header header = parse_colon_lines(above);
  const Index points = header.count("PointsInDataset"), signals = header.count("DatasetsInFile", 1);
  check_points(points, signals);

  std::string_view table = content.substr(headings);
  take_line(table);
  const std::vector<Complex> samples = jmrui_points(table, std::ranges::count(above, '\n') + 2);
  check_size(std::ssize(samples), points * signals, "points");
  Recording recording{.signals = Eigen::MatrixXcd::Map(samples.data(), points, signals),
                      .acquisition = {.mhz = megahertz(header.positive("TransmitterFrequency")),
                                      .bandwidth_hz = reciprocal(header.positive("SamplingInterval", 1e-3)),
                                      .nucleus = proton(jmrui_nucleus(header))},
                      .unlabelled = true};
  start_at_echo(recording, header.number("BeginTime").value_or(0) / 1000, "BeginTime");
  return recording;
}

}  // namespace mcdrop::mrs::formats
