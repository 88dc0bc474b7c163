#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mcdrop/mrs/study/list.hpp"
#include "mcdrop/mrs/study/pairing.hpp"

namespace mcdrop::mrs {

namespace detail {

class StudyFinder {
  using Path = std::filesystem::path;

 public:
  StudyFinder(const std::vector<Path>& inputs, const StudyOptions& options) : options_(options) {
    if (!options.water.empty()) common_water_ = recording_files(options.water);
    for (const Path& file : common_water_) seen_.insert(identity(file));
    std::vector<Path> others;
    for (const Path& input : inputs) {
      const std::string type = lower_case(input.extension().string());
      (type == ".csv" || type == ".tsv") && !is_directory(input) ? add_list(input) : others.push_back(input);
    }
    const bool any = add_scans(formats::find_spectra(others));
    for (StudyEntry& entry : study.entries) complete(entry);
    check_details();
    if (study.entries.empty() && study.errors.empty() && !inputs.empty()) {
      study.errors.push_back(
          text(inputs.front().string(), any ? ": there are only water scans here, and no spectrum"
                                            : ": this is given as both the spectrum and its water scan"));
    }
  }

  Study study;

 private:
  /// A canonical path, which is equal for all the ways to name one recording.
  static Path identity(const Path& path) {
    std::error_code unreadable;
    const Path real = weakly_canonical(absolute(formats::data_file(path)), unreadable);
    return unreadable ? path : real;
  }

  static void append(std::vector<std::string>& lines, const std::vector<std::string>& more) {
    lines.insert(lines.end(), more.begin(), more.end());
  }

  void add_list(const Path& path) try {
    Study list = read_study_list(path, options_.keep);
    append(study.errors, list.errors);
    append(study.notes, list.notes);
    std::map<Path, Index> rows;
    for (const StudyEntry& entry : list.entries) ++rows[identity(entry.spectrum.front())];
    for (StudyEntry& entry : list.entries) {
      const Path& first = entry.spectrum.front() = formats::data_file(entry.spectrum.front());
      if (rows[identity(first)] > 1 || seen_.contains(identity(first))) {
        study.errors.push_back(text(path.string(), ": ", first.string(), " is listed twice, or is also a water scan"));
        continue;
      }
      for (const RecordingFiles& files : {entry.spectrum, entry.water}) {
        for (const Path& file : files) seen_.insert(identity(file));
      }
      if (entry.water.empty()) entry.water = common_water_;
      const StudyEntry as_read = Candidate({entry.spectrum}, options_.supplied).entry;
      if (entry.water.empty()) entry.water = as_read.water;
      entry.states_tr = as_read.states_tr;
      entry.is_grid = as_read.is_grid;
      study.entries.push_back(std::move(entry));
    }
  } catch (const std::runtime_error& error) {
    study.errors.emplace_back(error.what());
  }

  /// Returns whether there were any scans that no list or option has named.
  bool add_scans(Inventory found) {
    append(study.errors, found.errors);
    std::ranges::transform(found.files, found.files.begin(), formats::data_file);
    std::erase_if(found.files, [&](const Path& file) { return !seen_.insert(identity(file)).second; });
    std::vector<Candidate> scans;
    for (const formats::Series& series : formats::gather_series(found.files, options_.supplied))
      scans.emplace_back(series, options_.supplied);
    find_doubtful_water(scans);

    const bool pairs = common_water_.empty() && !options_.without_water;
    if (pairs) const Pairing pairing(scans);
    for (Candidate& scan : scans) {
      if (!scan.is_water || (!scan.readable && !scan.claimed && pairs)) {
        study.entries.push_back(scan.entry);
        if (!pairs) study.entries.back().water = common_water_;
      } else if (!scan.claimed) {
        const Verdict unused =
            pairs ? Verdict{Verdict::notable,
                            "a water scan that is not used, since no spectrum is known to be of its voxel"}
                  : Verdict{Verdict::routine, "a water scan that is not asked for"};
        found.passed_over[unused].push_back(scan.path());
      }
    }
    append(study.notes, found.notes(Verdict::notable));
    append(study.passed_over, found.notes(Verdict::routine));
    return !scans.empty();
  }

  /// Gives an entry what the options and participants.tsv add to it.
  void complete(StudyEntry& entry) {
    const Path& file = entry.spectrum.front();
    if (options_.without_water) entry.water.clear();
    if (!entry.tissue && entry.tissue_maps.empty()) {
      for (const std::string& map : options_.tissue_maps) entry.tissue_maps.push_back(expand(map, file));
    }
    if (entry.anatomy.empty() && !options_.anatomy.empty()) entry.anatomy = expand(options_.anatomy, file);
    if (entry.is_grid && !options_.mask.empty()) entry.mask = expand(options_.mask, file);
    for (const std::string& name : options_.keep) {
      if (std::ranges::count(entry.details, name, &std::pair<std::string, std::string>::first) == 0) {
        const NamedFields row = participants_.row_of(file);
        if (!row.contains(lower_case(name))) lacking_[name].push_back(file);
        entry.details.emplace_back(name, row.contains(lower_case(name)) ? row.at(lower_case(name)) : "");
      }
    }
  }

  /// One subject's maps would give wrong fractions for another, and nothing in the results would show it.
  Path expand(std::string pattern, const Path& spectrum) {
    const std::string subject = bids_entity(spectrum, "sub"), given = pattern;
    const std::map<std::string, std::string> values{{"{subject}", subject},
                                                    {"{session}", bids_entity(spectrum, "ses")},
                                                    {"{folder}", absolute(spectrum).parent_path()}};
    for (const auto& [key, value] : values) {
      for (auto at = pattern.find(key); at != std::string::npos; at = pattern.find(key, at + value.size()))
        pattern.replace(at, key.size(), value);
    }
    const std::string person = person_in(spectrum);
    if (const std::string& owner = person.empty() ? person : owners_.try_emplace(pattern, person).first->second;
        owner != person) {
      fail<ArgumentError>(given, ": one image cannot serve both ", owner, " and ", person,
                          "; write {subject} or {folder} in its path, or give a list");
    }
    return pattern;
  }

  void check_details() {
    for (const auto& [name, files] : lacking_) {
      if (files.size() == study.entries.size())
        fail<ArgumentError>("no list and no participants.tsv has a column named ", name,
                            ", or none lists these subjects");
      study.notes.push_back(text(files.front().string(),
                                 files.size() > 1 ? text(" and ", files.size() - 1, " more") : "",
                                 ": no list or participants.tsv gives its ", name));
    }
  }

  const StudyOptions& options_;
  RecordingFiles common_water_;
  std::set<Path> seen_;
  Participants participants_;
  std::map<std::string, std::vector<Path>> lacking_;  ///< The spectra that have no value, by the column's name.
  std::map<std::string, std::string> owners_;         ///< The subject of each map or scan.
};

}  // namespace detail

MCDROP_DEFINITION Study find_study(const std::vector<std::filesystem::path>& inputs, const StudyOptions& options) {
  return detail::StudyFinder(inputs, options).study;
}

}  // namespace mcdrop::mrs
