#pragma once

// The scans among the user's files, each with a name for its results.

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/inputs.hpp"
#include "common/results/paths.hpp"
#include "mcdrop/mri/formats/read.hpp"

namespace mcdrop::mri::tool {

/// How the description in the header of each map begins.
inline constexpr std::string_view signature = "mcdrop map of scan ";

/// The description in a file's header, or empty text if it has no NIfTI header that can be read.
std::string description_of(const std::filesystem::path& path);

/// A scan among the inputs: a file, or a DICOM series.
struct InputScan : tools::Input {
  std::optional<DicomSeries> series{};
  std::string own_name{};  ///< Its name before any folders were added to make it unique.

  ImageKind kind() const { return series ? series->kind : ImageKind::magnitude; }
  std::set<std::filesystem::path> files() const { return series ? series->files() : std::set{path}; }

  /// Reads the header. For an array, `axis` counts the array's axes.
  ScanFile open(std::optional<int> axis) const;

  /// The voxel axis of `open(axis)` along which the slices lie.
  int slice_axis(std::optional<int> axis) const {
    return format_of(path) == Format::npy && axis == 0 ? 2 : axis.value_or(2);
  }
};

/// Every scan that the arguments stand for, with a name of its own. It reports each file that it does not use.
std::vector<InputScan> find_scans(const std::vector<std::string>& arguments, tools::Console& console);

/// Keeps results from replacing any file of these scans.
void protect(const std::vector<InputScan>& scans, tools::ResultPaths& paths);

}  // namespace mcdrop::mri::tool
