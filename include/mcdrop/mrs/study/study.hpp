#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"

namespace mcdrop::mrs {

/// One voxel of a study, or one grid of voxels.
struct StudyEntry {
  RecordingFiles spectrum;
  RecordingFiles water{};  ///< Empty if it has none, and the same as `spectrum` if its files hold both.
  std::optional<TissueFractions> tissue{};
  std::string doubt{};                               ///< Why its water scan is not known, if the pairing is ambiguous.
  std::vector<std::filesystem::path> tissue_maps{};  ///< Those of grey matter, white matter and CSF, or none.
  std::filesystem::path anatomy{};                   ///< A scan to show the voxel on.
  /// The names and values of the columns that were asked for, from its list or from BIDS's participants.tsv.
  std::vector<std::pair<std::string, std::string>> details{};
  RecordingFiles eddy_water{};   ///< A second water scan that serves only against eddy currents: BIDS's acq-ecc.
  bool states_tr = false;        ///< Whether the spectrum's repetition time is known.
  bool is_grid = false;          ///< Whether it has many voxels, and so is for `read_grid`.
  std::filesystem::path mask{};  ///< For a grid: an image that says which voxels to fit.
};

struct Study {
  std::vector<StudyEntry> entries{};
  std::vector<std::string> notes{};        ///< What was passed over or assumed, though the user may not expect that.
  std::vector<std::string> errors{};       ///< Files, folders, lists and rows of lists that could not be used.
  std::vector<std::string> passed_over{};  ///< The other files that were not used, such as images.
};

/// Reads an entry's scans and combines their coils and transients. `supplied` gives what the spectrum's file does not
/// state, and the spectrum what the water's does not. Throws for an ambiguous pairing.
inline Measurement read_measurement(const StudyEntry& entry, const Acquisition& supplied = {}) {
  const std::filesystem::path& file = entry.spectrum.front();
  if (!entry.doubt.empty()) fail_on(file, entry.doubt);
  const Recording spectrum = read_recording(entry.spectrum, supplied);
  std::optional<Recording> water;
  if (entry.water == entry.spectrum && spectrum.water.size() > 0) {
    water = Recording{spectrum.water, spectrum.acquisition};
    water->acquisition.averages.reset();  // The header states only the spectrum's.
  } else if (!entry.water.empty()) {
    water = read_recording(entry.water, spectrum.acquisition);
  }
  return naming(file, [&] {
    check_not_inverted(spectrum);
    if (water) check_not_inverted(*water);
    Measurement scans = combine(spectrum, water);
    if (!entry.eddy_water.empty())
      scans.eddy_water = combine(spectrum, read_recording(entry.eddy_water, spectrum.acquisition)).water;
    return scans;
  });
}

/// Whether a recording fails to be read for a fault of its own, and not for want of a setting.
inline bool is_damaged(const RecordingFiles& spectrum, const Acquisition& supplied) try {
  read_measurement({spectrum}, supplied);
  return false;
} catch (const AcquisitionError&) {
  return false;
} catch (const Error&) {
  return true;
}

/// The entry's tissue fractions, if it has any. `images` gets those to show its voxel on.
inline std::optional<TissueFractions> find_tissue(const StudyEntry& entry, const Acquisition& scan,
                                                  std::vector<PlacedImage>& images) {
  for (const auto& map : entry.tissue_maps) images.emplace_back(map);
  const auto tissue = images.empty() ? entry.tissue : tissue_in(*scan.voxel, images);
  if (entry.anatomy.empty()) return tissue;
  images.clear();
  images.emplace_back(entry.anatomy).mean_in(*scan.voxel);  // This refuses a scan that does not hold the voxel.
  return tissue;
}

}  // namespace mcdrop::mrs
