#pragma once

// A model's settings as JSON. These keys are the file format: they stay as they are when a C++ name changes, and a
// key that is added later must have a default that means what older files meant.

#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "mcdrop/mrs/network/recipe.hpp"

namespace mcdrop::mrs::detail {

using Json = nlohmann::json;

inline Json encode(const Coverage& coverage) {
  return {{"low_mhz", coverage.low_mhz},
          {"high_mhz", coverage.high_mhz},
          {"te_ms", coverage.te_ms},
          {"longest_te_ms", coverage.longest_te_ms ? Json(*coverage.longest_te_ms) : Json()},
          {"sequence", name_of(coverage.sequence)}};
}

inline Coverage decode_coverage(const Json& json) {
  const Json longest = json.value("longest_te_ms", Json());
  return {json.at("low_mhz"), json.at("high_mhz"), json.at("te_ms"),
          localisation_named(json.at("sequence").get<std::string>()),
          longest.is_null() ? std::nullopt : std::optional(longest.get<double>())};
}

/// `method` names all that `Preprocessor` does. A change to that needs a new name, and the old one must keep working.
inline Json encode(const Grid& grid) {
  return {{"method", "align-dewater-detrend-1"},
          {"points", grid.points},
          {"span_ppm", grid.span_ppm},
          {"window_ppm", grid.window_ppm},
          {"window_points", grid.window_points}};
}

inline Grid decode_grid(const Json& json) {
  if (json != encode(Grid{}))
    fail<FileError>("expected the preprocessing ", encode(Grid{}).dump(), ", got ", json.dump());
  return {};
}

/// The names of the network's layouts, in the order of `Head`.
inline constexpr std::array<std::string_view, 2> layout_names{"spectrum-resnet-1", "spectrum-resnet-2"};

inline Json encode_architecture(const TrainingRecipe& settings) {
  const ResNetOptions& options = settings.architecture;
  const auto stage = [](const ResNetStage& each) { return Json{{"channels", each.channels}, {"stride", each.stride}}; };
  Json blocks = Json::array();
  for (const ResNetStage& block : options.blocks) blocks.push_back(stage(block));
  return {{"network", layout_names[static_cast<int>(settings.head)]},
          {"stem", stage(options.stem)},
          {"stem_kernel", options.stem_kernel},
          {"blocks", blocks},
          {"kernel", options.kernel},
          {"hidden", options.hidden},
          {"dropout", options.dropout}};
}

inline ResNetOptions decode_architecture(const Json& json) {
  const auto stage = [](const Json& each) { return ResNetStage{each.at("channels"), each.at("stride")}; };
  ResNetOptions options{.stem = stage(json.at("stem")),
                        .stem_kernel = json.at("stem_kernel"),
                        .blocks = {},
                        .kernel = json.at("kernel"),
                        .hidden = json.at("hidden").get<std::vector<Index>>(),
                        .dropout = json.at("dropout")};
  for (const Json& block : json.at("blocks")) options.blocks.push_back(stage(block));
  return options;
}

/// Without the architecture, which has an entry of its own.
inline Json encode(const TrainingRecipe& settings) {
  const auto& [prior, snr, left_out, broadening_hz] = settings.simulation;
  Json sources = Json::array();
  for (const MacromoleculeSource source : left_out) sources.push_back(name_of(source));
  Json json{{"prior", name_of(prior)},
            {"snr", snr ? Json{snr->low, snr->high} : Json()},
            {"macromolecules_left_out", sources},
            {"epochs", settings.epochs},
            {"spectra", settings.spectra},
            {"validation_spectra", settings.validation_spectra},
            {"fresh", settings.fresh},
            {"batch", settings.batch},
            {"learning_rate", settings.learning_rate},
            {"weight_decay", settings.weight_decay},
            {"seed", settings.seed}};
  if (broadening_hz > 0) json["broadening_hz"] = broadening_hz;
  return json;
}

inline TrainingRecipe decode_training(const Json& json, const Json& architecture) {
  SimulationOptions simulation{.prior = prior_named(json.at("prior").get<std::string>()),
                               .broadening_hz = json.value("broadening_hz", 0.0)};
  if (const Json& snr = json.at("snr"); !snr.is_null()) simulation.snr = Range{snr.at(0), snr.at(1)};
  for (const Json& source : json.at("macromolecules_left_out")) {
    simulation.left_out.push_back(macromolecule_source_named(source.get<std::string>()));
  }
  return {.simulation = simulation,
          .epochs = json.at("epochs"),
          .spectra = json.at("spectra"),
          .validation_spectra = json.at("validation_spectra"),
          .fresh = json.at("fresh"),
          .batch = json.at("batch"),
          .learning_rate = json.at("learning_rate"),
          .weight_decay = json.at("weight_decay"),
          .seed = json.at("seed"),
          .architecture = decode_architecture(architecture),
          .head = enumerator_named<Head>(architecture.at("network").get<std::string>(), layout_names, "network")};
}

}  // namespace mcdrop::mrs::detail
