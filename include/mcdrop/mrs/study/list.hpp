#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/csv.hpp"
#include "mcdrop/mrs/study/label.hpp"
#include "mcdrop/mrs/study/participants.hpp"
#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs {

namespace detail {

/// A CSV list of spectra. It reads only the columns that it knows or is asked for, so a patient's details in others go
/// no further.
class StudyList {
 public:
  /// The headings are the first row that names the spectra. Titles may stand above them.
  StudyList(std::string_view content, std::filesystem::path folder, Words keep)
      : rows_(""), folder_(std::move(folder)), keep_(std::move(keep)) {
    formats::check_not_utf16(content);
    for (std::string_view rest = content; !rest.empty() && skipped_ < 20; ++skipped_) {
      const std::string_view from_here = rest, line = formats::take_line(rest);
      const char separator =
          std::ranges::max({',', ';', '\t', '|'}, {}, [&](char c) { return std::ranges::count(line, c); });
      const auto headings = CsvReader(line, separator).next();
      if (!headings || !find_columns(headings->fields)) continue;
      rows_ = CsvReader(from_here, separator);
      headings_ = rows_.next()->fields;
      return;
    }
    fail<FileError>("found no column named spectrum; the first row should be: spectrum,water,gm,wm,csf");
  }

  /// A row that cannot be used is an error of the study, which starts with `name`.
  void add_to(Study& study, std::string_view name) {
    if (!ignored_.empty() && !(columns_.contains(water) && columns_.contains(grey))) {
      study.notes.push_back(
          text(name, ": only the columns spectrum, water, gm, wm, csf and t1 are read, not", ignored_));
    }
    while (const auto row = rows_.next()) {
      try {
        if (!row->text.starts_with('#')) study.entries.push_back(entry(*row));
      } catch (const Error& error) {
        study.errors.push_back(text(name, ": line ", skipped_ + row->line, ": ", error.what()));
      }
    }
  }

 private:
  enum Column { spectrum, water, grey, white, csf, anatomy };

  /// The column that a heading's words name. Those that only say what kind of value follows are left out.
  static std::optional<Column> column_named(std::string_view heading) {
    static const std::array<Words, 6> names{{{"", "spectrum", "spectra", "svs", "act", "metab"},
                                             {"water", "ref", "reference", "mrsref", "waterref", "waterreference"},
                                             {"gm", "fgm", "pgm", "grey", "gray"},
                                             {"wm", "fwm", "pwm", "white"},
                                             {"csf", "fcsf", "pcsf"},
                                             {"t1", "t1w", "anat", "anatomy"}}};
    static constexpr std::array fillers{"file", "filename", "path", "scan", "matter",      "fraction",
                                        "frac", "f",        "p",    "map",  "unsuppressed"};
    const Words words = words_of(heading);
    std::string name;
    for (const std::string& word : words) name += std::ranges::count(fillers, word) > 0 ? "" : word;
    const auto found =
        std::ranges::find_if(names, [&](const Words& known) { return std::ranges::count(known, name) > 0; });
    if (found == names.end() || (name.empty() && (words.size() != 1 || words[0] == "scan" || words[0] == "map")))
      return std::nullopt;
    return static_cast<Column>(found - names.begin());
  }

  bool find_columns(const std::vector<std::string>& headings) {
    columns_.clear();
    ignored_.clear();
    for (std::size_t i = 0; i < headings.size(); ++i) {
      const auto column = column_named(headings[i]);
      const auto is_kept = [&](const std::string& name) {
        return lower_case(name) == lower_case(trimmed(headings[i]));
      };
      if (!column && !headings[i].empty() && std::ranges::none_of(keep_, is_kept))
        ignored_ += text(ignored_.empty() ? " " : ", ", headings[i].substr(0, 40));
      if (column && !columns_.emplace(*column, i).second) {
        fail<FileError>("columns ", columns_[*column] + 1, " and ", i + 1, " mean the same; remove or rename one");
      }
    }
    return columns_.contains(spectrum);
  }

  /// R and spreadsheets have their words for a value that is missing.
  std::string_view field(const CsvRow& row, Column column) const {
    static constexpr std::array missing{"na", "n/a", "#n/a", "nan", "null", "none", "-"};
    const auto found = columns_.find(column);
    if (found == columns_.end() || found->second >= row.fields.size()) return {};
    const std::string_view value = trimmed(row.fields[found->second]);
    return std::ranges::count(missing, lower_case(value)) > 0 ? "" : value;
  }

  /// A path counts from the list's folder, and may have Windows' backslashes.
  std::filesystem::path file(const CsvRow& row, Column column) const {
    std::string name(field(row, column));
    if (!exists(folder_ / name)) std::ranges::replace(name, '\\', '/');
    if (!exists(folder_ / name) && std::ranges::any_of(name, [](unsigned char byte) { return byte > 127; })) {
      fail<FileError>(name, ": there is no such file; is the list saved as CSV UTF-8?");
    }
    return folder_ / name;
  }

  bool names_image(const CsvRow& row, Column column) const {
    const std::string name = lower_case(field(row, column));
    return name.ends_with(".nii") || name.ends_with(".gz") || name.ends_with(".img") || name.ends_with(".hdr");
  }

  double fraction(const CsvRow& row, Column column) const {
    const std::string_view word = field(row, column);
    const bool percent = word.ends_with('%');
    const auto value = parse_decimal(trimmed(word.substr(0, word.size() - (percent ? 1 : 0))));
    if (!value)
      fail<FileError>("expected all of gm, wm and csf as numbers or all as NIfTI files, got ",
                      word.empty() ? "none for one" : word.substr(0, 40));
    return percent ? *value / 100 : *value;
  }

  StudyEntry entry(const CsvRow& row) const {
    const auto is_filled = [](const std::string& value) { return !trimmed(value).empty(); };
    if (std::any_of(row.fields.begin() + std::min(headings_.size(), row.fields.size()), row.fields.end(), is_filled)) {
      fail<FileError>("the row has ", row.fields.size(), " fields under ", headings_.size(),
                      " headings; put quotes round one with a comma");
    }
    if (field(row, spectrum).empty()) fail<FileError>("the row names no spectrum");
    StudyEntry result{recording_files(file(row, spectrum))};
    if (!field(row, water).empty()) result.water = recording_files(file(row, water));
    if (names_image(row, anatomy)) result.anatomy = file(row, anatomy);
    const NamedFields fields = named_fields(headings_, row.fields);
    for (const std::string& name : keep_) {
      if (fields.contains(lower_case(name))) result.details.emplace_back(name, fields.at(lower_case(name)));
    }
    if (names_image(row, grey) && names_image(row, white) && names_image(row, csf)) {
      result.tissue_maps = {file(row, grey), file(row, white), file(row, csf)};
    } else if (!field(row, grey).empty() || !field(row, white).empty() || !field(row, csf).empty()) {
      result.tissue = TissueFractions{fraction(row, grey), fraction(row, white), fraction(row, csf)};
      validate(WaterScaling{.tissue = result.tissue});
    }
    return result;
  }

  CsvReader rows_;
  std::filesystem::path folder_;
  Words keep_, headings_;
  std::map<Column, std::size_t> columns_;
  std::string ignored_;  ///< The other headings.
  Index skipped_ = 0;    ///< The lines above the headings.
};

}  // namespace detail

/// Reads a CSV list with the column `spectrum` and, if wanted, `water`, `t1`, and `gm`, `wm` and `csf` as fractions or
/// as maps. Those of the columns in `keep` that it has become the entries' details.
inline Study read_study_list(const std::filesystem::path& path, const std::vector<std::string>& keep = {}) {
  Study study;
  formats::parse_file(path, [&](std::string_view content) {
    detail::StudyList(content, path.parent_path(), keep).add_to(study, path.string());
    if (study.entries.empty() && study.errors.empty()) fail<FileError>("the list names no spectrum");
  });
  return study;
}

}  // namespace mcdrop::mrs
