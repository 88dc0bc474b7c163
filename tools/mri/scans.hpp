#pragma once

// The scans among the user's files, each with a name for its results.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mri/checksum.hpp"
#include "mri/scan_files.hpp"

namespace mcdrop::mri::tool {

/// A scan among the inputs: a file, or a DICOM series.
struct InputScan : tools::Input {
  std::optional<DicomSeries> series{};
  std::string own_name{};  ///< Before the folders that tell it from its namesakes.

  ImageKind kind() const { return series ? series->kind : ImageKind::magnitude; }
  std::set<std::filesystem::path> files() const { return series ? series->files() : std::set{path}; }

  /// Stays the same when the voxels change, and differs from that of any other scan.
  std::string identity() const { return checksum(canonical(path).string() + (series ? series->identity() : "")); }

  /// Reads the header. For an array, `axis` counts the array's axes.
  ScanFile open(std::optional<int> axis) const {
    if (format_of(path) == Format::npy && axis) {
      return open_npy(path, axis == 0 ? ArrayLayout::slices_first : ArrayLayout::slices_last);
    }
    return series ? open_dicom(*series) : open_scan(path);
  }

  /// The voxel axis of `open(axis)` along which the slices lie.
  int slice_axis(std::optional<int> axis) const {
    return format_of(path) == Format::npy && axis == 0 ? 2 : axis.value_or(2);
  }
};

namespace detail {

/// Adds to the name of each source that has namesakes what `suffix` gives, where that tells some of them apart.
void add_suffixes(std::vector<InputScan>& sources, const auto& suffix) {
  const auto key = [](const InputScan& source) {
    return std::pair(absolute(source.path).lexically_normal().parent_path(), source.name);
  };
  std::map<std::pair<std::filesystem::path, std::string>, std::set<std::string>> suffixes;
  std::vector<std::string> own;
  for (const InputScan& source : sources) suffixes[key(source)].insert(own.emplace_back(suffix(source)));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (suffixes[key(sources[i])].size() > 1) sources[i].name += own[i];
  }
}

/// A path to the folder whose last part is its name, which . and .. are not.
inline std::filesystem::path named_folder(const std::filesystem::path& folder) {
  const std::filesystem::path plain = (folder / "").lexically_normal().parent_path();
  return plain.empty() || plain.filename().string().starts_with('.') ? canonical(folder) : plain;
}

/// A series takes the name of its folder, or of its one file if the user named that. No name holds a header's text.
inline std::vector<InputScan> name_series(std::vector<DicomSeries> all, const std::vector<std::string>& arguments) {
  const std::set<std::filesystem::path> named(arguments.begin(), arguments.end());
  std::vector<InputScan> scans, others;
  for (DicomSeries& series : all) {
    const std::set<std::filesystem::path> files = series.files();
    const bool alone = files.size() == 1 && named.contains(*files.begin());
    const std::filesystem::path path = alone ? *files.begin() : named_folder(series.folder());
    InputScan source{{path, alone ? name_of_file(path) : path.filename().string()}, std::move(series)};
    (source.kind() == ImageKind::magnitude ? scans : others).push_back(std::move(source));
  }
  const auto number = [](const InputScan& source) { return text('_', source.series->number()); };
  add_suffixes(scans, number);
  for (InputScan& other : others) other.name += text(number(other), '_', name_of(other.kind()));
  std::ranges::move(others, std::back_inserter(scans));
  std::map<std::pair<std::filesystem::path, std::string>, Index> seen;
  add_suffixes(scans, [](const InputScan& source) { return text('_', checksum(source.series->uid())); });
  add_suffixes(scans, [](const InputScan& source) { return text("_e", source.series->echo); });
  add_suffixes(scans, [&](const InputScan& source) { return text("_i", ++seen[{source.path, source.name}]); });
  return scans;
}

}  // namespace detail

/// Every scan that the arguments stand for, with a name of its own. DICOM files that cannot be read are reported.
inline std::vector<InputScan> find_sources(const std::vector<std::string>& arguments, tools::Console& console) {
  std::vector<InputScan> sources;
  DicomIndex dicom;
  std::vector<std::filesystem::path> imageless;
  for (const std::filesystem::path& path : scan_files(arguments, console)) {
    if (format_of(path) != Format::dicom) {
      sources.push_back({{path, name_of_file(path)}});
    } else {
      console.attempt([&] {
        if (!dicom.add(path)) imageless.push_back(path);
      });
    }
  }
  if (!imageless.empty()) {
    console.warn(imageless[0].string(), imageless.size() > 1 ? text(" and ", imageless.size() - 1, " more") : "",
                 ": passed over: DICOM without an image, such as an index, a report or a spectrum");
  }
  std::ranges::move(detail::name_series(dicom.series(), arguments), std::back_inserter(sources));
  detail::add_suffixes(sources, [](const InputScan& source) -> std::string {
    return std::array{"", "_h5", "_npy", "_dicom"}[static_cast<int>(format_of(source.path).value_or(Format::dicom))];
  });
  for (InputScan& source : sources) source.own_name = source.name;
  tools::tell_namesakes_apart(sources);
  return sources;
}

/// Every file of these scans.
inline std::vector<tools::Input> files_of(const std::vector<InputScan>& sources) {
  std::vector<tools::Input> files;
  for (const InputScan& source : sources) {
    for (const std::filesystem::path& file : source.files()) files.push_back({file, source.name});
  }
  return files;
}

}  // namespace mcdrop::mri::tool
