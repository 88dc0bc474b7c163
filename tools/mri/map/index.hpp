#pragma once

// index.csv and index.html: all the scans that one model has mapped into a folder.

#include <filesystem>
#include <string>
#include <vector>

#include "common/results/folder.hpp"
#include "mcdrop/mri/map/summary.hpp"

namespace mcdrop::mri::tool {

/// The payload of a scan's record: enough to skip the scan next time, and to list it in the index.
struct IndexEntry {
  std::string settings;     ///< The model and the options. Scans can be compared if these are the same.
  std::string description;  ///< Those settings in words, as HTML.

  /// What else decides the results: the mask, --precision and the program's version. It is empty for a scan that
  /// mcdrop 0.2.0 mapped, whose summary lacks the figures that mark outliers.
  std::string details{};
  Extents extents{};
  Summary summary{};
  std::string thumbnail{};         ///< A PNG file as a data URL.
  std::string precision = "fp32";  ///< The precision that the passes ran in.
};

inline constexpr std::string_view index_title = "The scans at a glance";
inline constexpr std::string_view index_columns =
    "file,mutual_information,tissue_mean_sd_z,tissue_mutual_information,entropy_image,entropy_sd,tissue_voxels,"
    "width,height,slices,volumes";

inline std::string index_name(int n) { return n == 1 ? "index" : text("index-", n); }

std::string encode(const IndexEntry& entry);
IndexEntry decode_entry(const std::string& payload);

/// The names of a scan's results: its mean map, its SD map, its table and its page.
inline std::vector<std::string> result_files(const std::string& name) {
  return {name + "_mean.nii.gz", name + "_sd.nii.gz", name + ".csv", name + ".html"};
}

/// The index of the scans that were mapped with `settings`. If fewer than two were, and this run did not have `several`
/// inputs, it lists the scans of the most common settings instead. So a trial on one scan leaves a study's index alone.
tools::Summaries index_of(const std::vector<tools::Record>& records, const tools::ResultsFolder& folder,
                          const std::string& settings, bool several);

}  // namespace mcdrop::mri::tool
