#pragma once

// Which format a file has, and which files of a folder hold spectra.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "mcdrop/mrs/formats/dicom_mrs.hpp"
#include "mcdrop/mrs/formats/extensions.hpp"
#include "mcdrop/mrs/formats/jmrui.hpp"
#include "mcdrop/mrs/formats/nifti_mrs.hpp"

namespace mcdrop::mrs {

namespace formats {

/// DICOM files go by any name, and their numbers can end in what looks like GE's extension.
inline Format format_of(const std::filesystem::path& path) {
  const Format named = extension_of(path).second;
  const bool open = named == Format::unknown || named == Format::ge;
  return open && is_regular_file(path) && is_dicom(path) ? Format::dicom : named;
}

/// What to do with a GE or twix file, as a command that a shell takes.
inline std::string conversion_advice(const std::filesystem::path& path) {
  std::string word = "'";
  for (const char letter : path.string()) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  const bool ge = format_of(path) == Format::ge;
  return text(path.string(), ": convert ", ge ? "a GE P-file" : "Siemens twix data", " to NIfTI-MRS first: spec2nii ",
              ge ? "ge " : "twix -e image ", word, '\'');
}

/// Whether a file that lies in a folder is meant as a spectrum. One that is too damaged to tell is.
inline bool holds_spectrum(const std::filesystem::path& path) try {
  const Format format = format_of(path);
  if (format == Format::nifti) return is_meant_as_mrs(NiftiFile(path));
  if (format != Format::jmrui && format != Format::dicom) return format != Format::unknown;
  constexpr std::size_t enough = 1024;
  std::string start = read_part(path, 0, enough);
  if (format == Format::jmrui) {
    std::erase(start, '\0');  // UTF-16 is then refused by name, and not passed over.
    return start.find(jmrui_title) != std::string::npos;
  }
  // The class comes early in a file, which spares parsing thousands of images.
  if (start.size() < enough || !is_dicom(path) || start.find(standard_spectroscopy_class) != std::string::npos)
    return true;
  return start.find(siemens_non_image_class) != std::string::npos && is_dicom_spectrum(DicomFile(path));
} catch (const FileError&) {
  return true;
}

/// The files at any depth in a folder, sorted, without those that are hidden.
inline std::set<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (std::filesystem::recursive_directory_iterator walk(folder), end; walk != end; ++walk) {
    if (walk->path().filename().string().starts_with('.')) {
      walk.disable_recursion_pending();
    } else if (walk->is_regular_file() || !walk->exists()) {
      files.insert(walk->path());
    }
  }
  return files;
}

struct Series {
  std::vector<std::filesystem::path> files;
  std::string description{};  ///< The operator's words for a DICOM series. They may name the patient.
};

/// Gathers the DICOM files that share a folder and a series. Any other file, and a second copy, stands alone.
inline std::vector<Series> gather_series(const std::vector<std::filesystem::path>& files) {
  using Key = std::tuple<std::filesystem::path, std::string>;
  std::map<std::pair<Key, std::string>, Index> copies;
  std::map<std::pair<Key, Index>, std::size_t> places;
  std::vector<Series> series;
  for (const auto& path : files) {
    std::size_t place = series.size();
    std::string description;
    try {
      if (format_of(path) == Format::dicom) {
        const DicomFile file(path, DicomFile::before_pixels);
        description = file.string(tags::series_description);
        const Key key{path.parent_path(), file.string(tags::series_uid)};
        const Index copy = copies[{key, file.string(tags::instance_number)}]++;
        if (!get<1>(key).empty()) place = places.try_emplace({key, copy}, place).first->second;
      }
    } catch (const FileError&) {
      place = series.size();  // It stands alone, and whoever reads it reports the damage.
    }
    if (place == series.size()) series.push_back({{}, description});
    series[place].files.push_back(path);
  }
  return series;
}

}  // namespace formats

}  // namespace mcdrop::mrs
