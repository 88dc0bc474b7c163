#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/formats/philips.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mcdrop/mrs/study/list.hpp"
#include "mcdrop/mrs/study/pairing.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The same for every way to name a recording. A Philips pair goes by its .SDAT.
inline std::filesystem::path data_file(const std::filesystem::path& path) {
  return formats::extension_of(path).first == ".spar" ? formats::file_beside(path, ".SDAT").value_or(path) : path;
}

inline std::filesystem::path identity(const std::filesystem::path& path) {
  return weakly_canonical(absolute(data_file(path)));
}

/// The files in a folder that are meant as spectra or water scans.
inline std::vector<std::filesystem::path> scans_in(const std::filesystem::path& folder, Study& study) {
  using formats::Format;
  std::vector<std::filesystem::path> files;
  Index images = 0;
  for (const auto& path : formats::files_in(folder)) {
    const Format format = formats::format_of(path);
    if (format == Format::ge || format == Format::twix) {
      study.notes.push_back(formats::conversion_advice(path));
    } else if (formats::holds_spectrum(path)) {
      files.push_back(path);
    } else if (format == Format::nifti || format == Format::dicom) {
      ++images;
    }
  }
  if (images > 0)
    study.notes.push_back(text(folder.string(), ": passed over ", images, images > 1 ? " image files" : " image file"));
  if (files.empty()) {
    fail_on(folder, "the folder holds no spectrum; expected .RAW, .SDAT, .rda, DICOM, jMRUI's .txt or NIfTI-MRS");
  }
  return files;
}

/// Adds a list's entries. `seen` gains the files that they use.
inline void add_list(const std::filesystem::path& path, Study& study, std::set<std::filesystem::path>& seen) {
  Study list = read_study_list(path);
  study.errors.insert(study.errors.end(), list.errors.begin(), list.errors.end());
  std::map<std::filesystem::path, Index> rows;
  for (const StudyEntry& entry : list.entries) ++rows[identity(entry.spectrum.front())];
  for (StudyEntry& entry : list.entries) {
    entry.spectrum.front() = data_file(entry.spectrum.front());
    const auto first = identity(entry.spectrum.front());
    if (rows[first] > 1 || seen.contains(first)) {
      study.errors.push_back(
          text(path.string(), ": ", entry.spectrum.front().string(), " is listed twice, or is also a water scan"));
      continue;
    }
    for (const RecordingFiles& files : {entry.spectrum, entry.water}) {
      for (const auto& file : files) seen.insert(identity(file));
    }
    study.entries.push_back(std::move(entry));
  }
}

}  // namespace detail

MCDROP_DEFINITION Study find_study(const std::vector<std::filesystem::path>& inputs, const StudyOptions& options) {
  Study study;
  std::set<std::filesystem::path> seen;
  const RecordingFiles common_water = options.water.empty() ? RecordingFiles() : recording_files(options.water);
  for (const auto& file : common_water) seen.insert(detail::identity(file));

  std::vector<std::filesystem::path> files;
  for (const auto& input : inputs) {
    try {
      if (is_directory(input)) {
        std::ranges::move(detail::scans_in(input, study), std::back_inserter(files));
      } else if (const auto type = lower_case(input.extension().string()); type == ".csv" || type == ".tsv") {
        detail::add_list(input, study, seen);
      } else {
        files.push_back(input);
      }
    } catch (const std::runtime_error& error) {
      study.errors.emplace_back(error.what());
    }
  }
  std::ranges::transform(files, files.begin(), detail::data_file);
  std::erase_if(files, [&](const auto& file) { return !seen.insert(detail::identity(file)).second; });

  const Index listed = std::ssize(study.entries);
  const bool by_name = common_water.empty() && !options.without_water;
  detail::Pairing(formats::gather_series(files)).add_to(study, by_name);
  for (Index i = 0; i < std::ssize(study.entries) && !by_name; ++i) {
    StudyEntry& entry = study.entries[i];
    if (i >= listed || entry.water.empty() || options.without_water) entry.water = common_water;
    entry.doubt.clear();
  }
  if (study.entries.empty() && study.errors.empty() && !inputs.empty()) {
    study.errors.push_back(text(inputs.front().string(), files.empty()
                                                             ? ": this is given as both the spectrum and its water scan"
                                                             : ": there are only water scans here, and no spectrum"));
  }
  return study;
}

}  // namespace mcdrop::mrs
