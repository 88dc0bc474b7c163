#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mcdrop/mrs/study/study.hpp"
#include "report/inputs.hpp"

namespace mcdrop::mrs::tool {

/// An entry of a study, with the names that its scans have in the results. These hold no more of a path than tells
/// namesakes apart, since folders are often named after patients.
struct SpectrumInput {
  StudyEntry entry;
  std::string name, water_name;
};

namespace detail {

using Names = std::map<std::filesystem::path, std::string>;

/// By canonical path, for the first file of each entry's `scan`.
inline Names names_of(const std::vector<StudyEntry>& entries, RecordingFiles StudyEntry::*scan,
                      report::InputRules rules, report::Console& console) {
  std::vector<std::string> files;
  for (const StudyEntry& entry : entries) {
    if (!(entry.*scan).empty()) files.push_back((entry.*scan).front());
  }
  rules.extensions.emplace_back();  // What follows the last dot of any other name is part of it.
  const std::vector<report::Input> inputs = report::list_inputs(files, rules, console);
  std::map<std::string, Index> uses;
  for (const report::Input& input : inputs) ++uses[input.name];
  Names names;
  for (const auto& [path, name] : inputs) {  // x.rda and x.IMA in one folder are x_rda and x_IMA.
    const bool by_format = uses[name] > 1 && path.has_extension();
    names[weakly_canonical(absolute(path))] = by_format ? name + '_' + path.extension().string().substr(1) : name;
  }
  return names;
}

}  // namespace detail

inline std::vector<SpectrumInput> name_spectra(const std::vector<StudyEntry>& entries, report::Console& console) {
  report::InputRules rules;
  detail::Names waters = detail::names_of(entries, &StudyEntry::water, rules, console);
  for (const auto& [extension, format] : formats::extensions) {
    if (format != formats::Format::ge) rules.extensions.emplace_back(extension);
  }
  detail::Names spectra = detail::names_of(entries, &StudyEntry::spectrum, rules, console);
  std::vector<SpectrumInput> inputs;
  inputs.reserve(entries.size());
  for (const StudyEntry& entry : entries) {
    inputs.push_back({entry, spectra[weakly_canonical(absolute(entry.spectrum.front()))],
                      entry.water.empty() ? "" : waters[weakly_canonical(absolute(entry.water.front()))]});
  }
  return inputs;
}

}  // namespace mcdrop::mrs::tool
