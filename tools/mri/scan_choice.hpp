#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/tool.hpp"
#include "mri/scans.hpp"

namespace mcdrop::mri::tool {

/// The options with which both commands choose their scans.
struct ScanChoice {
  std::vector<std::string> inputs;
  std::vector<std::string> series;  ///< Numbers, names or descriptions. Empty means all magnitude images.
  std::optional<int> axis;
  bool list = false;

  /// Throws unless each entry of --series stands for a series in one of the lists.
  void check_series(const std::vector<InputScan>& sources, const std::vector<InputScan>& more = {}) const {
    for (const std::string& entry : series) {
      if (!matches(entry, sources).empty() || !matches(entry, more).empty()) continue;
      for (const std::string& word : between_commas(entry)) {
        if (!matches(word, sources).empty() || !matches(word, more).empty()) continue;
        fail<ArgumentError>("--series ", word, ": there is no such DICOM series among the inputs; --list shows them");
      }
    }
  }

  /// The `sources` that the options select. It warns about each series that it skips by default.
  std::vector<InputScan> choose(std::vector<InputScan> sources, const tools::Console& console) const {
    std::set<std::string> wanted;
    for (const std::string& entry : series) {
      const bool whole = !matches(entry, sources).empty();  // A description may hold a comma.
      for (const std::string& word : whole ? std::vector{entry} : between_commas(entry))
        wanted.merge(matches(word, sources));
    }
    std::erase_if(sources, [&](const InputScan& source) {
      if (!series.empty()) return source.series && !wanted.contains(source.name);
      if (source.kind() == ImageKind::magnitude) return false;
      console.warn(source.path.string(), ": series ", source.series->number(), " passed over: ", name_of(source.kind()),
                   " images; --series ", source.name, " takes them");
      return true;
    });
    if (sources.empty() && !console.failed) fail("there is no scan among the inputs; --list shows what they hold");
    return sources;
  }

  /// Reads a scan's header, and warns of whatever had to be assumed.
  ScanFile open(const InputScan& source, const tools::Console& console) const {
    ScanFile file = source.open(axis);
    const char* remedy = source.series ? "" : "; --axis chooses otherwise";
    for (const std::string& note : file.notes) console.warn(file.path.string(), ": ", note, remedy);
    return file;
  }

  /// A line for each scan, separated by tabs.
  void print_list(tools::Console& console) const {
    *console.output << "name\tseries\tvoxels\timages\tdescription\tfile\n";
    for (const InputScan& source : find_scans(inputs, console)) {
      std::string voxels = "-";
      if (source.kind() == ImageKind::magnitude) console.attempt([&] { voxels = size_text(source.open(axis)); });
      *console.output << text(source.name, '\t', source.series ? text(source.series->number()) : "-", '\t', voxels,
                              '\t', name_of(source.kind()), '\t',
                              source.series ? printable(source.series->description()) : "-", '\t',
                              source.files().begin()->string(), '\n');
    }
  }

 private:
  /// A number or a description stands for the magnitude images of a series, if it has any.
  static std::set<std::string> matches(const std::string& word, const std::vector<InputScan>& sources) {
    std::set<std::string> scans, others;
    for (const InputScan& source : sources) {
      if (!source.series) continue;
      if (word == source.name || word == text(source.series->number()) || word == source.series->description()) {
        (source.kind() == ImageKind::magnitude ? scans : others).insert(source.name);
      }
    }
    return scans.empty() ? others : scans;
  }

  static std::vector<std::string> between_commas(const std::string& entry) {
    const auto words = split(entry, ',');
    return {words.begin(), words.end()};
  }

  static std::string size_text(const ScanFile& file) {
    return text(file.shape[3], 'x', file.shape[2], 'x', file.slices(), file.volumes > 1 ? text('x', file.volumes) : "");
  }

  static std::string printable(std::string words) {
    std::ranges::replace_if(
        words, [](unsigned char c) { return c < ' '; }, ' ');
    return words;
  }
};

/// `--list` needs none of the `required` options.
inline void add_scan_choice(tools::Command command, ScanChoice& scans, const std::vector<tools::Option>& required) {
  command.option("INPUT", scans.inputs, "NIfTI, Analyze, DICOM, fastMRI .h5 or .npy files, or folders of them")
      .required();
  for (const tools::Option option : required) option.required();
  const auto list = [&scans, required] {
    scans.list = true;
    for (const tools::Option option : required) option.required(false);
  };
  command.flag("--list", list, "Only list the scans among the inputs, with their names");
  command.option("--series", scans.series, "Take only these DICOM series: numbers, names or descriptions, with commas")
      .one_word();
  command.option("--axis", scans.axis, "The voxel axis along which the slices lie (default: 2, the third)")
      .between(0, 2)
      .value_name("0|1|2");
}

/// Reads all of a scan, with a warning if some voxels are missing.
inline Scan read_whole(const ScanFile& file, const tools::Console& console) {
  Scan scan = read_scan(file);
  if (scan.missing > 0) {
    console.warn(file.path.string(), ": ", scan.missing, " voxels are not finite, and are taken as 0");
  }
  return scan;
}

}  // namespace mcdrop::mri::tool
