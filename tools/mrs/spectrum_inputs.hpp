#pragma once

#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "common/inputs.hpp"
#include "mcdrop/mrs/formats/extensions.hpp"
#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs::tool {

/// An entry of a study, with the names that its scans have in the results. These hold no more of a path than tells
/// namesakes apart, since folders are often named after patients.
struct SpectrumInput {
  StudyEntry entry;
  std::string name, water_name;
};

namespace detail {

/// Siemens names its exports PATIENT.MR.STUDY.series.image.date.time.serial.IMA. They become MR_series_serial.IMA,
/// and shorter forms MR_serial.IMA.
inline std::string without_patient(const std::string& file) {
  if (file.find(".MR.") == std::string::npos || formats::extension_of(file).second != formats::Format::dicom)
    return file;
  std::vector<std::string> parts;
  std::istringstream words(file);
  for (std::string part; std::getline(words, part, '.');) parts.push_back(part);
  return text("MR_", parts.size() < 14 ? "" : parts.end()[-11] + '_', parts.end()[-2], '.', parts.back());
}

/// By the first file of each entry's `scan`.
inline std::map<std::filesystem::path, std::string> names_of(const std::vector<StudyEntry>& entries,
                                                             RecordingFiles StudyEntry::*scan,
                                                             const std::vector<std::string>& extensions) {
  std::map<std::filesystem::path, std::string> names;
  std::vector<tools::Input> inputs;
  for (const StudyEntry& entry : entries) {
    if ((entry.*scan).empty() || !names.try_emplace((entry.*scan).front()).second) continue;
    const std::string file = without_patient((entry.*scan).front().filename());
    inputs.push_back({(entry.*scan).front(), tools::without_extension(file, extensions).value_or(file)});
  }
  tools::tell_namesakes_apart(inputs);
  std::map<std::string, Index> uses;
  for (const tools::Input& input : inputs) ++uses[input.name];
  for (const auto& [path, name] : inputs) {  // x.rda and x.IMA in one folder are x_rda and x_IMA.
    const bool by_format = uses[name] > 1 && !extensions.empty() && path.has_extension();
    names[path] = by_format ? name + '_' + path.extension().string().substr(1) : name;
  }
  return names;
}

}  // namespace detail

/// A spectrum's name loses its extension, and a water scan's keeps it.
inline std::vector<SpectrumInput> name_spectra(const std::vector<StudyEntry>& entries) {
  std::vector<std::string> extensions;
  for (const auto& [extension, format] : formats::extensions) {
    if (format != formats::Format::ge) extensions.emplace_back(extension);
  }
  const auto spectra = detail::names_of(entries, &StudyEntry::spectrum, extensions);
  const auto waters = detail::names_of(entries, &StudyEntry::water, {});
  std::vector<SpectrumInput> inputs;
  inputs.reserve(entries.size());
  for (const StudyEntry& entry : entries) {
    inputs.push_back(
        {entry, spectra.at(entry.spectrum.front()), entry.water.empty() ? "" : waters.at(entry.water.front())});
  }
  return inputs;
}

}  // namespace mcdrop::mrs::tool
