#pragma once

#include <filesystem>
#include <map>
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

/// The names of one of the entries' two scans, by its first file. Only a water scan's name keeps its extension.
inline std::map<std::filesystem::path, std::string> names_of(const std::vector<StudyEntry>& entries,
                                                             RecordingFiles StudyEntry::*scan) {
  const bool is_water = scan == &StudyEntry::water;
  std::map<std::filesystem::path, std::string> names;
  std::vector<tools::Input> inputs;
  for (const StudyEntry& entry : entries) {
    if ((entry.*scan).empty() || !names.try_emplace((entry.*scan).front()).second) continue;
    const std::string file = without_patient((entry.*scan).front().filename().native());
    const bool whole =
        is_water || formats::extension_of(file).format == formats::Format::foreign || formats::stem_of(file).empty();
    inputs.push_back({(entry.*scan).front(), whole ? file : formats::stem_of(file)});
  }
  tools::tell_namesakes_apart(inputs);
  std::map<std::string, Index> uses;
  for (const tools::Input& input : inputs) ++uses[input.name];
  for (const auto& [path, name] : inputs) {  // x.rda and x.IMA in one folder are x_rda and x_IMA.
    const bool by_format = uses[name] > 1 && !is_water && path.has_extension();
    names[path] = by_format ? name + '_' + path.extension().string().substr(1) : name;
  }
  return names;
}

}  // namespace detail

/// Tells the user what the study has left out, and names the rest.
inline std::vector<SpectrumInput> name_spectra(const Study& study, tools::Console& console) {
  for (const std::string& line : console.quiet ? std::vector<std::string>() : study.passed_over) console.warn(line);
  for (const std::string& note : study.notes) console.warn(note);
  for (const std::string& error : study.errors) console.report(error);
  const std::vector<StudyEntry>& entries = study.entries;
  const auto spectra = detail::names_of(entries, &StudyEntry::spectrum),
             waters = detail::names_of(entries, &StudyEntry::water);
  std::vector<SpectrumInput> inputs;
  inputs.reserve(entries.size());
  for (const StudyEntry& entry : entries) {
    inputs.push_back(
        {entry, spectra.at(entry.spectrum.front()), entry.water.empty() ? "" : waters.at(entry.water.front())});
  }
  return inputs;
}

}  // namespace mcdrop::mrs::tool
