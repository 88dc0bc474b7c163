#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mcdrop/io/bids.hpp"
#include "mcdrop/mrs/formats/extensions.hpp"
#include "mcdrop/mrs/prepare/screening.hpp"
#include "mcdrop/mrs/study/label.hpp"
#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs::detail {

/// What stands for a grid in the pairing: a typical voxel's signal, at the first voxel's position.
inline Recording stand_in(const VoxelGrid& grid) {
  Recording recording = grid.voxel(typical_voxel(grid));
  recording.acquisition = grid.voxel(0).acquisition;
  return recording;
}

/// A recording as the pairing sees it: what it holds, where its voxel lies, and what it is called.
struct Candidate {
  Candidate(const formats::Series& series, const Acquisition& supplied)
      : entry{series.files},
        folder(absolute(path()).lexically_normal().parent_path()),
        subject(bids_entity(path(), "sub")),
        session(bids_entity(path(), "ses")),
        format(formats::extension_of(path()).format),
        cited(formats::cited_water_scans(path())) {
    for (const auto& part : folder) label.add(part.native());
    // A folder gives a role only if that is all its name says: ref/ does, and reference_group/ does not.
    Label last;
    last.add(folder.filename().native());
    label.role = last.words.empty() ? last.role : Role::unknown;
    folder_words = label.words;
    // The names of DICOM files say nothing, but their series have descriptions.
    const bool dicom = format == formats::Format::dicom || format == formats::Format::unknown;
    std::string name = dicom && !series.description.empty() ? series.description : formats::stem_of(path());
    // In BIDS, these two labels tell a voxel's water scans apart, and its spectrum has neither.
    if (const std::string use = bids_entity(path().filename(), "acq");
        (use == "acq-conc" || use == "acq-ecc") && name.find(use) != std::string::npos) {
      name.erase(name.find(use), use.size());
      for_eddy_currents = use == "acq-ecc";
    }
    label.add(name);
    if (formats::extension_of(path()).ending == ".h2o") label.role = Role::water;
    is_water = label.role == Role::water;
    look_inside(supplied);
  }

  const std::filesystem::path& path() const { return entry.spectrum.front(); }
  bool is_nameless() const { return label.words == folder_words; }

  /// The voxel's centre in whole mm, if it is known. The offset keeps round numbers away from where rounding turns.
  std::string place() const {
    const auto& voxel = acquisition.voxel;
    return voxel && !voxel->is_at_origin() ? text((voxel->centre.array() + 0.137).floor().transpose()) : "";
  }

  StudyEntry entry;
  std::filesystem::path folder;
  std::string subject, session;
  formats::Format format;
  std::vector<std::string> cited;
  Label label{};
  Words folder_words{};
  Acquisition acquisition{};
  double strength = 0, dominance = 0;  ///< The norm of a typical transient, and its `water_dominance`.
  bool is_water = false, readable = false, claimed = false, for_eddy_currents = false;

 private:
  /// Decides from the signal whether this is a water scan. The name counts only where the signal leaves doubt, or if
  /// the file cannot be read.
  void look_inside(const Acquisition& supplied) try {
    // Water stands out under any sampling, so a usual one serves for a file that states none.
    const Acquisition assumed = supplied.completed_by({.mhz = 125, .bandwidth_hz = 2000});
    entry.is_grid = is_grid(path());
    const Recording recording =
        entry.is_grid ? stand_in(read_grid(path(), assumed)) : read_recording(entry.spectrum, assumed);
    acquisition = recording.acquisition;
    readable = true;
    entry.states_tr = acquisition.tr_ms.has_value();
    if (recording.water.size() > 0) entry.water = entry.spectrum;

    // A series may have a few water scans or empty rows among its transients, so take one of the median size.
    std::vector<std::pair<double, Index>> sizes;
    for (Index k = 0; k < recording.transients(); ++k) {
      if (const double size = recording.transient(k).norm(); size > 0) sizes.emplace_back(size, k);
    }
    std::ranges::sort(sizes);
    const auto typical = recording.transient(sizes.empty() ? 0 : sizes[(sizes.size() - 1) / 2].second);
    Index coil = 0;
    typical.colwise().norm().maxCoeff(&coil);
    strength = typical.norm();
    dominance = entry.water.empty() ? water_dominance({typical.col(coil), acquisition}) : 0;
    is_water = dominance > (label.role == Role::water ? least_water_dominance / 3 : clear_water_dominance);
  } catch (const std::runtime_error&) {
    readable = false;  // The cause is reported when the scan is read for use.
  }
};

/// A scan that could be either is water if it is several times as strong as another of its voxel, or as the only other
/// in its folder, and no scan there is clearly water.
inline void find_doubtful_water(std::vector<Candidate>& scans) {
  std::map<std::pair<std::string, Words>, std::vector<Candidate*>> groups;
  for (Candidate& scan : scans)
    groups[{scan.place(), scan.place().empty() ? scan.folder_words : Words()}].push_back(&scan);
  for (const auto& [key, group] : groups) {
    if ((key.first.empty() && group.size() != 2) || std::ranges::any_of(group, &Candidate::is_water)) continue;
    const double weakest = std::ranges::min(group, {}, &Candidate::strength)->strength;
    for (Candidate* scan : group)
      scan->is_water = weakest > 0 && scan->strength > 3 * weakest && scan->dominance > least_water_dominance;
  }
}

}  // namespace mcdrop::mrs::detail
