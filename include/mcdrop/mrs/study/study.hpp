#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"

namespace mcdrop::mrs {

/// One voxel of a study.
struct StudyEntry {
  RecordingFiles spectrum;
  RecordingFiles water{};  ///< Empty if it has none.
  std::optional<TissueFractions> tissue{};
  std::string doubt{};  ///< Why its water scan is not known, if the pairing is ambiguous.
};

struct Study {
  std::vector<StudyEntry> entries{};
  std::vector<std::string> notes{};   ///< What was passed over.
  std::vector<std::string> errors{};  ///< Folders, lists and rows of lists that could not be used.
};

/// Reads an entry's scans and combines their coils and transients. `supplied` gives what the spectrum's file does not
/// state, and the spectrum what the water's does not. Throws for an ambiguous pairing.
inline Measurement read_measurement(const StudyEntry& entry, const Acquisition& supplied = {}) {
  if (!entry.doubt.empty()) fail_on(entry.spectrum.front(), entry.doubt);
  const Recording spectrum = read_recording(entry.spectrum, supplied);
  std::optional<Recording> water;
  if (!entry.water.empty()) water = read_recording(entry.water, spectrum.acquisition);
  return naming(entry.spectrum.front(), [&] { return combine(spectrum, water); });
}

}  // namespace mcdrop::mrs
