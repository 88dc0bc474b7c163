#pragma once

// Finding the user's scans among their files, naming them, and telling them from the tool's own results.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/mri/formats/read.hpp"
#include "report/console.hpp"
#include "report/inputs.hpp"

namespace mcdrop::mri::tool {

/// How the description in the header of each map begins.
inline constexpr std::string_view signature = "mcdrop map of scan ";

/// The description in a file's header; empty if it has no header that can be read.
inline std::string description_of(const std::filesystem::path& path) try {
  return NiftiFile(path).header().descrip;
} catch (const FileError&) {
  return {};
}

/// A scan among the inputs: a file, or a DICOM series.
struct Source : report::Input {
  std::optional<DicomSeries> series{};

  ImageKind kind() const { return series ? series->kind : ImageKind::magnitude; }
  std::set<std::filesystem::path> files() const { return series ? series->files() : std::set{path}; }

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

/// The second file of a pair, and our own maps.
inline bool is_no_input(const std::filesystem::path& path) {
  if (format_of(path) != Format::nifti) return false;
  return extension_of(path)->ending.starts_with(".img") || description_of(path).starts_with(signature);
}

/// A file's name without its format's extension.
inline std::string name_of_file(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.substr(0, name.size() - extension_of(path).value_or(Extension{}).ending.size());
}

inline std::vector<report::Input> list_files(const std::vector<std::string>& arguments, report::Console& console) {
  report::InputRules rules{
      {}, is_no_input, [](const auto& path) { return format_of(path).has_value(); }, "DICOM files"};
  for (const Extension& extension : extensions) rules.extensions.emplace_back(extension.ending);
  return report::list_inputs(arguments, rules, console);
}

/// Adds to the name of each source that has namesakes what `suffix` gives, where that tells some of them apart.
void add_suffixes(std::vector<Source>& sources, const auto& suffix) {
  const auto key = [](const Source& source) {
    return std::pair(absolute(source.path).lexically_normal().parent_path(), source.name);
  };
  std::map<std::pair<std::filesystem::path, std::string>, std::set<std::string>> suffixes;
  std::vector<std::string> own;
  for (const Source& source : sources) suffixes[key(source)].insert(own.emplace_back(suffix(source)));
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
inline std::vector<Source> name_series(std::vector<DicomSeries> all, const std::vector<std::string>& arguments) {
  const std::set<std::filesystem::path> named(arguments.begin(), arguments.end());
  std::vector<Source> scans, others;
  for (DicomSeries& series : all) {
    const std::set<std::filesystem::path> files = series.files();
    const bool alone = files.size() == 1 && named.contains(*files.begin());
    const std::filesystem::path path = alone ? *files.begin() : named_folder(series.folder());
    Source source{{path, alone ? name_of_file(path) : path.filename().string()}, std::move(series)};
    (source.kind() == ImageKind::magnitude ? scans : others).push_back(std::move(source));
  }
  const auto number = [](const Source& source) { return text('_', source.series->number()); };
  add_suffixes(scans, number);
  for (Source& other : others) other.name += text(number(other), '_', name_of(other.kind()));
  std::ranges::move(others, std::back_inserter(scans));
  std::map<std::pair<std::filesystem::path, std::string>, Index> seen;
  add_suffixes(scans, [](const Source& source) { return text("_e", source.series->echo); });
  add_suffixes(scans, [&](const Source& source) { return text("_i", ++seen[{source.path, source.name}]); });
  return scans;
}

}  // namespace detail

/// Every scan that the arguments stand for, with a name of its own. DICOM files that cannot be read are reported.
inline std::vector<Source> find_sources(const std::vector<std::string>& arguments, report::Console& console) {
  std::vector<Source> sources;
  DicomIndex dicom;
  std::vector<std::filesystem::path> imageless;
  for (const report::Input& file : detail::list_files(arguments, console)) {
    if (format_of(file.path) != Format::dicom) {
      sources.push_back({{file.path, detail::name_of_file(file.path)}});
    } else {
      console.attempt([&] {
        if (!dicom.add(file.path)) imageless.push_back(file.path);
      });
    }
  }
  if (!imageless.empty()) {
    console.warn(imageless[0].string(), imageless.size() > 1 ? text(" and ", imageless.size() - 1, " more") : "",
                 ": passed over: DICOM without an image, such as an index, a report or a spectrum");
  }
  std::ranges::move(detail::name_series(dicom.series(), arguments), std::back_inserter(sources));
  detail::add_suffixes(sources, [](const Source& source) -> std::string {
    return std::array{"", "_h5", "_npy", "_dicom"}[static_cast<int>(format_of(source.path).value_or(Format::dicom))];
  });
  report::tell_namesakes_apart(sources);
  return sources;
}

/// Every file of these scans.
inline std::vector<report::Input> files_of(const std::vector<Source>& sources) {
  std::vector<report::Input> files;
  for (const Source& source : sources) {
    for (const std::filesystem::path& file : source.files()) files.push_back({file, source.name});
  }
  return files;
}

}  // namespace mcdrop::mri::tool
