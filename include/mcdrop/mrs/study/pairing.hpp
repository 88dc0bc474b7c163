#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mrs/formats/identify.hpp"
#include "mcdrop/mrs/study/label.hpp"
#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs::detail {

/// Finds each spectrum's water scan by rules, from the most explicit to the loosest. Each sees what the earlier left.
class Pairing {
 public:
  explicit Pairing(const std::vector<formats::Series>& recordings) {
    for (const formats::Series& series : recordings) scans_.emplace_back(series);
    follow_extensions();
    follow_sidecars();
    pair_by(same_name);
    pair_by(same_but_for_run, /*shared=*/true);
    pair_by(same_description);
    pair_by(same_but_for_folder);
    std::map<std::filesystem::path, Group> folders;
    for (Scan& scan : scans_) folders[scan.folder].add(scan, scan.name.water);
    for (const auto& [path, folder] : folders) settle_folder(folder);
  }

  /// A name such as ref_subject may be a spectrum's, so a scan that nothing claims is one unless it is surely water.
  void add_to(Study& study, bool mention_unused) const {
    for (const Scan& scan : scans_) {
      if (scan.claimed) continue;
      if (!scan.surely_water) study.entries.push_back(scan.entry);
      if (scan.surely_water && mention_unused) {
        study.notes.push_back(text(scan.path().string(), ": this water scan is not used: its name is no spectrum's"));
      }
    }
  }

 private:
  struct Scan {
    explicit Scan(const formats::Series& series)
        : entry{series.files},
          folder(absolute(path()).lexically_normal().parent_path()),
          format(formats::format_of(path())),
          name(stem()),
          description(series.description) {
      name.water |= is_h2o();
      surely_water = is_h2o() || stem().ends_with("_mrsref") || (name.water && name.words.empty());
    }

    const std::filesystem::path& path() const { return entry.spectrum.front(); }
    std::string stem() const {
      const std::string file = path().filename().string();
      return file.substr(0, file.size() - std::min(formats::extension_of(path()).first.size(), file.size()));
    }
    bool is_h2o() const { return formats::extension_of(path()).first == ".h2o"; }
    bool is_free() const { return !claimed && entry.water.empty() && entry.doubt.empty(); }

    StudyEntry entry;
    std::filesystem::path folder;
    formats::Format format;
    Label name, description;
    bool surely_water = false, claimed = false;
  };

  struct Group {
    std::vector<Scan*> spectra, waters;
    void add(Scan& scan, bool water) { (water ? waters : spectra).push_back(&scan); }
  };

  /// How a rule sees a scan. Those with equal keys belong together.
  struct Place {
    std::pair<std::filesystem::path, Words> key;
    bool water;
  };

  static std::optional<Place> same_name(const Scan& scan) {
    return Place{{scan.folder, scan.name.words}, scan.name.water};
  }

  /// In BIDS, a water scan with no run in its name serves all runs.
  static std::optional<Place> same_but_for_run(const Scan& scan) {
    Words words = scan.name.words;
    const auto run = std::ranges::find(words, "run");
    const bool has_run = words.end() - run >= 2;
    if (!scan.stem().ends_with(has_run ? "_svs" : "_mrsref")) return std::nullopt;
    if (has_run) words.erase(run, run + 2);
    return Place{{scan.folder, words}, !has_run};
  }

  static std::optional<Place> same_description(const Scan& scan) {
    if (scan.description.words.empty()) return std::nullopt;
    return Place{{scan.folder, scan.description.words}, scan.description.water};
  }

  /// met/RAW with h2o/RAW, and press/a with press-ref/a. The names of DICOM files say nothing.
  static std::optional<Place> same_but_for_folder(const Scan& scan) {
    const Label folder(scan.folder.filename().string());
    std::filesystem::path shared = scan.folder.parent_path();
    if (scan.name.water && !folder.water) return std::nullopt;
    for (const std::string& word : folder.words) shared /= word;
    return Place{{shared, scan.format == formats::Format::dicom ? Words() : scan.name.words}, folder.water};
  }

  void pair_by(std::optional<Place> (*rule)(const Scan&), bool shared = false) {
    std::map<decltype(Place::key), Group> groups;
    for (Scan& scan : scans_) {
      if (const auto place = scan.is_free() ? rule(scan) : std::nullopt) groups[place->key].add(scan, place->water);
    }
    for (const auto& [key, group] : groups) settle(group, shared);
  }

  /// One spectrum and one water scan are a pair, and so are one of each in every format. More are ambiguous.
  static void settle(const Group& group, bool shared = false) {
    if (group.spectra.empty() || group.waters.empty()) return;
    std::map<formats::Format, Group> by_format;
    for (Scan* scan : group.spectra) by_format[scan->format].add(*scan, false);
    for (Scan* scan : group.waters) by_format[scan->format].add(*scan, true);
    const auto is_pair = [](const Group& part) { return part.spectra.size() == 1 && part.waters.size() == 1; };
    const bool one_water = is_pair(group) || (shared && group.waters.size() == 1);
    const bool pairs = std::ranges::all_of(by_format, [&](const auto& part) { return is_pair(part.second); });
    if (!one_water && !pairs) return leave_in_doubt(group);
    for (Scan* scan : group.spectra) {
      Scan& water = *(one_water ? group : by_format[scan->format]).waters.front();
      scan->entry.water = water.entry.spectrum;
      water.claimed = true;
    }
  }

  static void leave_in_doubt(const Group& group) {
    const std::string first = group.waters.front()->path().string(), last = group.waters.back()->path().string();
    const std::string cause = first != last ? text("it could be ", first, " or ", last)
                              : group.spectra.size() > 1
                                  ? text(first, " could be that of ", group.spectra.size(), " spectra")
                                  : text(first, " lies beside it under another name");
    for (Scan* scan : group.spectra)
      scan->entry.doubt = text("its water scan is ambiguous: ", cause, "; pair them in a CSV list");
    for (Scan* scan : group.waters) scan->claimed = true;
  }

  /// A folder's only spectrum takes the water scan whose name is a shorter or a longer form of its own. Otherwise water
  /// that is left over casts doubt on the spectra that are, unless it is one plain "water" among many of them.
  static void settle_folder(const Group& folder) {
    Group related, left;
    for (Scan* scan : folder.spectra) {
      if (scan->is_free()) left.spectra.push_back(scan);
    }
    if (left.spectra.empty()) return;
    related.spectra = left.spectra;
    for (Scan* scan : folder.waters) {
      if (!scan->is_free()) continue;
      if (folder.spectra.size() == 1 && are_related(scan->name.words, left.spectra[0]->name.words))
        related.add(*scan, true);
      if (scan->surely_water) left.add(*scan, true);
    }
    if (!related.waters.empty()) return settle(related);
    if (left.waters.size() > 1 || (!left.waters.empty() && !left.waters[0]->name.words.empty())) leave_in_doubt(left);
  }

  /// The words must stand together and in order, or sub-01 would be a form of sub-02_ses-01.
  static bool are_related(Words first, Words second) {
    if (first.size() < second.size()) first.swap(second);
    return second.empty() || !std::ranges::search(first, second).empty();
  }

  /// A .RAW with an .H2O of its own name is a spectrum, even if that name holds a word such as "water".
  void follow_extensions() {
    std::set<std::filesystem::path> waters;
    for (const Scan& scan : scans_) {
      if (scan.is_h2o()) waters.insert(scan.folder / scan.stem());
    }
    for (Scan& scan : scans_) {
      if (scan.format != formats::Format::lcmodel || scan.is_h2o() || !waters.contains(scan.folder / scan.stem()))
        continue;
      scan.name.water = scan.surely_water = false;
    }
  }

  /// BIDS may name the water scan in the sidecar, as "bids::sub-01/mrs/…_mrsref.nii.gz". It lies in the same folder.
  void follow_sidecars() {
    std::map<std::filesystem::path, Scan*> by_path;
    for (Scan& scan : scans_) by_path[scan.folder / scan.path().filename()] = &scan;
    for (Scan& scan : scans_) {
      if (scan.format != formats::Format::nifti || scan.name.water) continue;
      Group group{{&scan}, {}};
      for (const std::filesystem::path reference : references_of(scan.path())) {
        const auto found = by_path.find(scan.folder / reference.filename());
        if (found != by_path.end() && found->second != &scan) group.add(*found->second, true);
      }
      settle(group);
    }
  }

  /// A damaged sidecar is reported when its spectrum is read.
  static std::vector<std::string> references_of(const std::filesystem::path& spectrum) try {
    const auto json = formats::parse_file(formats::sidecar_of(spectrum), [](std::string_view content) {
      return nlohmann::json::parse(content).at("ReferenceSignal");
    });
    return json.is_array() ? json.get<std::vector<std::string>>() : std::vector{json.get<std::string>()};
  } catch (const std::exception&) {
    return {};
  }

  std::vector<Scan> scans_;
};

}  // namespace mcdrop::mrs::detail
