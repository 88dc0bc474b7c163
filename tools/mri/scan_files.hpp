#pragma once

// Which of the user's files hold scans, and which are the tool's own results or lie there by chance.

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/console.hpp"
#include "common/inputs.hpp"
#include "mcdrop/mri/formats/read.hpp"

namespace mcdrop::mri::tool {

/// How the description in the header of each map begins.
inline constexpr std::string_view signature = "mcdrop map of scan ";

/// The description in a file's header; empty if it has no header that can be read.
inline std::string description_of(const std::filesystem::path& path) try {
  return NiftiFile(path).header().descrip;
} catch (const FileError&) {
  return {};
}

/// A file's name without its format's extension.
inline std::string name_of_file(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.substr(0, name.size() - extension_of(path).value_or(Extension{}).ending.size());
}

namespace detail {

inline bool is_empty_file(const std::filesystem::path& path) {
  std::error_code unreadable;
  return file_size(path, unreadable) == 0;
}

inline bool is_half_of_pair(const std::filesystem::path& path, std::string_view half) {
  return format_of(path) == Format::nifti && extension_of(path)->ending.starts_with(half);
}

/// Why a file that was found in a folder is taken for no scan, with its path. Empty if it is one, or a damaged one.
inline std::string why_stray(const std::filesystem::path& path) try {
  constexpr Index smallest_side = 8;
  const std::optional<Format> format = format_of(path);
  if (!format) return path.string() + ": the file is empty";
  if (is_half_of_pair(path, ".img")) return path.string() + ": its .hdr file is missing";
  if (format != Format::npy && format != Format::fastmri) return {};
  const Shape shape = open_scan(path).shape;
  return std::min(shape[2], shape[3]) < smallest_side ? path.string() + ": the array is too narrow for an image" : "";
} catch (const NotAScan& error) {
  return error.what();
} catch (const FileError&) {
  return {};
}

}  // namespace detail

/// The files that the arguments stand for, with one of each .hdr and .img pair. It says which it passes over.
inline std::vector<std::filesystem::path> scan_files(const std::vector<std::string>& arguments,
                                                     tools::Console& console) {
  tools::InputRules rules{.extensions = {},
                          .pass_over =
                              [](const auto& path) {
                                return format_of(path) == Format::nifti && description_of(path).starts_with(signature);
                              },
                          .also = [](const auto& path) { return format_of(path) || detail::is_empty_file(path); },
                          .also_named = "DICOM files"};
  for (const Extension& extension : extensions) rules.extensions.emplace_back(extension.ending);
  const std::vector<tools::Input> found = tools::list_inputs(arguments, rules, console);

  const auto base = [](const std::filesystem::path& path) { return path.parent_path() / name_of_file(path); };
  const std::set<std::filesystem::path> named(arguments.begin(), arguments.end());
  std::set<std::filesystem::path> headers;
  for (const tools::Input& file : found) {
    if (detail::is_half_of_pair(file.path, ".hdr")) headers.insert(base(file.path));
  }
  std::vector<std::filesystem::path> files;
  for (const tools::Input& file : found) {
    if (detail::is_half_of_pair(file.path, ".img") && headers.contains(base(file.path))) continue;
    if (const std::string why = named.contains(file.path) ? "" : detail::why_stray(file.path); !why.empty()) {
      console.warn(why, "; passed over");
    } else if (detail::is_empty_file(file.path)) {
      console.attempt([&] { fail(file.path.string(), ": the file is empty"); });
    } else {
      files.push_back(file.path);
    }
  }
  return files;
}

}  // namespace mcdrop::mri::tool
