#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "common/console.hpp"
#include "mrs/quantify/study_summary.hpp"
#include "mrs/spectrum_inputs.hpp"

namespace mcdrop::mrs::tool {

/// The corrections that all rows of a table share, since numbers with different ones cannot be compared.
struct TableSettings {
  Relaxation relaxation;
  bool tissue;
};

/// Decides them for a run. Unless the user names a relaxation, a folder with results keeps its own. It throws if the
/// rows that this run does not replace have other corrections.
inline TableSettings settle_table(const tools::ResultsFolder& folder, const std::vector<SpectrumInput>& inputs,
                                  WaterScaling scaling, bool millimolar, const tools::Console& console) {
  std::set<std::string> names, replaced, staying, staying_corrections;
  bool states_tr = false;
  for (const auto& [entry, name, water_name] : inputs) {
    names.insert(name);
    states_tr |= entry.states_tr;
    if (millimolar && (entry.tissue || !entry.tissue_maps.empty())) scaling.tissue.emplace();
  }
  for (const tools::Record& record : folder.records()) {
    if (record.state != tools::Record::done) continue;
    Facts row = decode_kept(record.payload).all_facts();
    const bool stays = !names.contains(record.name);
    (stays ? staying : replaced).insert(row["relaxation"].empty() ? "none" : row["relaxation"]);
    if (stays && millimolar && !row["correction"].empty()) staying_corrections.insert(row["correction"]);
  }

  TableSettings settings{relaxation_for(scaling, states_tr), scaling.tissue.has_value()};
  // Rows that are all replaced do not bind a run that brings what they lacked: a TR, or attenuations of its own.
  if (scaling.water_attenuation || scaling.metabolite_attenuation) replaced.clear();
  replaced.erase("t2");
  const std::set<std::string>& own = staying.empty() ? replaced : staying;
  if (!scaling.relaxation && !own.empty() && !own.contains(std::string(name_of(settings.relaxation)))) {
    settings.relaxation = enumerator_named<Relaxation>(*own.begin(), relaxation_names, "relaxation");
    console.warn(folder.path().string(), ": its results have --relaxation ", *own.begin(),
                 ", so this run keeps that. To change it, give --relaxation with all its spectra");
  } else if (!scaling.relaxation && settings.relaxation == Relaxation::t2 && !millimolar) {
    console.warn("no scan states its repetition time, so the ratios are corrected for T2 alone; --tr adds T1");
  }

  const auto require = [&](const std::set<std::string>& earlier, std::string_view now, const char* what) {
    if (earlier.empty() || earlier.contains(std::string(now))) return;
    fail_on(folder.path(), "its other results have the ", what, ' ', *earlier.begin(),
            ", and one table cannot mix that with ", now, "; quantify them all again, or choose another --out");
  };
  require(staying, name_of(settings.relaxation), "relaxation");
  require(staying_corrections, correction_name(settings.tissue), "correction");
  return settings;
}

}  // namespace mcdrop::mrs::tool
