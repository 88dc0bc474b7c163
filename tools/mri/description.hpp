#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/pages/html.hpp"
#include "mcdrop/mri/model/training_record.hpp"

namespace mcdrop::mri::tool {

/// How a scan's maps came about.
struct MapDescription {
  std::string name{};
  Index first_slice = 0;
  Index passes = 0;
  double dropout = 0;
  std::string masks;
  std::uint64_t seed = 0;
  Index bins = 0;
  Index members = 1;
  std::optional<TrainingRecord> training{};
  std::string precision{};  ///< The precision that this scan's passes ran in.
  Index missing = 0;
  std::optional<double> relative_error{};
};

inline std::string fit_text(double relative_error) {
  return "relative error " + tools::decimals(100 * relative_error, 2) + " % with dropout off";
}

inline std::string counted(Index count, const char* noun) { return text(count, ' ', noun, count == 1 ? "" : "s"); }

/// The run in words, as HTML.
inline std::string describe(const MapDescription& run) {
  std::string html =
      text("<p>", run.passes, " passes at dropout ", run.dropout, " with ", run.masks, " masks, seed ", run.seed, '.');
  if (!run.precision.empty()) html += " The passes ran in " + run.precision + ".";
  if (run.members > 1) {
    html += text(" They are shared among an ensemble of ", run.members,
                 " networks, and the SD is the pooled spread within each.");
  }
  if (run.training) {
    const Hyperparameters& settings = run.training->settings;
    html += text(" The model (", settings.channels, " channels, depth ", settings.depth, ") was trained for ",
                 counted(settings.epochs, "epoch"), " at dropout ", settings.dropout, " on ",
                 counted(run.training->slices, "slice"), " of ", counted(run.training->scans, "scan"), ", with ",
                 counted(run.training->validation_scans, "scan"), " held out for validation.");
  }
  if (run.relative_error) html += " Its fit to these slices: " + fit_text(*run.relative_error) + ".";
  html += "</p>\n";
  if (!run.training) {
    html += R"(<p class="warning">The weights carry no record of how they were trained. The maps mean something only if
the network learnt to reproduce z-scored magnitude slices, with channel dropout.</p>
)";
  }
  if (run.missing > 0) {
    html += text(R"(<p class="warning">Taken as 0 because they were not finite in the file: )",
                 counted(run.missing, "voxel"), ".</p>\n");
  }
  return html;
}

}  // namespace mcdrop::mri::tool
