#pragma once

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/formats/namelist.hpp"
#include "mcdrop/mrs/formats/seqpar.hpp"

namespace mcdrop::mrs {

namespace formats {

inline bool is_true(std::string_view logical) { return lower_case(logical).find('t') <= 1; }

/// A .RAW file cannot say that it holds several transients or voxels end to end, but the signal then starts afresh.
inline void check_one_decay(const Signal& samples) {
  constexpr Index span = 32, shortest = 256;
  const auto level = [&samples](Index start) { return samples.segment(start, span).norm(); };
  for (Index length = shortest; length <= samples.size() / 2; ++length) {
    if (samples.size() % length == 0 && level(length) > 4 * level(length - span) && level(length) > level(0) / 4) {
      check_one_signal(samples.size() / length, "signals end to end");
    }
  }
}

/// Few .RAW files state their length, but one that was cut short usually ends inside a line, and seldom after a round
/// number of points.
inline void check_last_line(std::string_view content, Index points) {
  const auto take_last = [&content] {
    const std::string_view line = content.substr(content.rfind('\n') + 1);
    content.remove_suffix(std::min(line.size() + 1, content.size()));
    return line.substr(0, line.find('\r'));
  };
  const std::string_view last = take_last(), whole = take_last();
  const bool fixed_width = whole.size() == take_last().size();
  if (!fixed_width || last.empty() || last.size() >= whole.size()) return;
  const bool ends_with_a_field = trimmed(last).empty() || whole[last.size()] == ' ' || whole[last.size()] == '-';
  if (points % 16 != 0 || !ends_with_a_field) fail<FileError>("the last line is not whole: the file is cut short");
}

inline Fid parse_raw(std::string_view content) {
  NamelistReader reader(content);
  Header seqpar;
  auto list = reader.next();
  for (; list && list->name != "nmid"; list = reader.next()) {
    if (list->name == "seqpar") seqpar = list->fields;
  }
  if (!list) fail<FileError>("found no $NMID namelist: this is not an LCModel .RAW file in plain text");
  const Header nmid = std::move(list->fields);
  if (is_true(nmid.string("SEQACQ"))) fail<FileError>("sequentially acquired data (SEQACQ = T) cannot be read");

  Fid fid{reader.complex_numbers(nmid.string("FMTDAT")), parse_seqpar(seqpar)};
  Index signals = 1;
  while ((list = reader.next())) signals += list->name == "nmid" ? 1 : 0;
  check_one_signal(signals, "signals");
  check_one_decay(fid.samples);
  check_last_line(content, fid.samples.size());
  check_points(fid.samples.size());
  // LCModel keeps the length and the dwell time in its control file, but converters such as FID-A add them here.
  check_size(fid.samples.size(), seqpar.count("NumberOfPoints", seqpar.count("NUNFIL", fid.samples.size())), "points");
  fid.acquisition.bandwidth_hz = reciprocal(seqpar.positive(seqpar.string("DELTAT").empty() ? "dwellTime" : "DELTAT"));

  const RawScale scale{nmid.positive("TRAMP").value_or(1), nmid.positive("VOLUME").value_or(1)};
  fid.acquisition.raw_scale = scale;
  fid.samples *= scale.tramp / scale.volume;
  if (is_true(nmid.string("BRUKER"))) fid.samples = fid.samples.conjugate();
  return fid;
}

inline std::string format_raw(const Fid& fid) {
  return text(" $SEQPAR\n", format_seqpar(fid.acquisition), " NumberOfPoints = ", fid.samples.size(),
              ",\n dwellTime = ", std::setprecision(12), 1 / fid.bandwidth_hz(), "\n $END\n",
              " $NMID ID = 'mcdrop', FMTDAT = '", written_format, "', TRAMP = 1., VOLUME = 1. $END\n",
              format_complex_numbers(fid.samples));
}

}  // namespace formats

/// Reads an LCModel .RAW or .H2O file. These often state nothing of the acquisition.
inline Fid read_raw(const std::filesystem::path& path) { return formats::parse_file(path, formats::parse_raw); }

inline void write_raw(const std::filesystem::path& path, const Fid& fid) { write_file(path, formats::format_raw(fid)); }

}  // namespace mcdrop::mrs
