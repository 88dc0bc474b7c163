#pragma once

#include "mcdrop/io/envelope.hpp"
#include "mcdrop/mri/model/model_file.hpp"
#include "mcdrop/mri/scan/normalisation.hpp"

namespace mcdrop::mri {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hyperparameters, epochs, dropout, channels, depth, batch, learning_rate, seed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingRecord, settings, scans, slices, validation_scans)

namespace detail {

/// Version 2 adds ensembles. A single network is still written as version 1, which earlier releases read.
inline constexpr Envelope model_envelope{"a model from `mcdrop-mri train`", "mri", 2, "method"};

inline nlohmann::json preprocessing() {
  return {{"normalise", "z-score of each slice"}, {"epsilon", Normalisation::epsilon}, {"clamp", Normalisation::limit}};
}

inline std::optional<TrainingRecord> read_training_record(const Archive& archive) {
  if (kind_of(archive).empty()) return std::nullopt;
  model_envelope.open(archive);
  if (json_entry(archive, "preprocessing") != preprocessing()) {
    fail("expected the preprocessing ", preprocessing().dump(), ", got ", archive.entry("preprocessing"));
  }
  if (archive.entry("training").empty()) return std::nullopt;
  return json_entry(archive, "training").get<TrainingRecord>();
}

/// A few small tensors can imply a network of gigabytes, which should not be built only to find that they do not fit.
inline void require_enough_weights(const Archive& archive, const UNetOptions& options, Index members) {
  validate(options);
  const Index width = options.channels << (options.depth - 1), least = members * 9 * width * width;
  Index held = 0;
  for (const auto& entry : archive.tensors) held += entry.second.size();
  if (held < least) {
    fail("its keys imply a U-Net of ", options.channels, " channels and depth ", options.depth,
         ", which has more than ", least, " weights, and it holds ", held);
  }
}

}  // namespace detail

MCDROP_DEFINITION ModelFile read_model(const std::filesystem::path& path) {
  return read_model_file(path, [](std::string_view bytes) {
    ModelFile file{decode_safetensors(bytes), {}, {}, 1, {}};
    file.training = detail::read_training_record(file.weights);
    if (!kind_of(file.weights).empty() && detail::model_envelope.open(file.weights) >= 2) {
      file.members = json_entry(file.weights, "architecture").at("members");
      if (file.members < 2 || file.members > max_members)
        fail("expected 2 to ", max_members, " members, got ", file.members);
      if (file.training) file.training->settings.members = file.members;
    } else {
      file.prefix = unet_prefix(file.weights);
    }
    file.options = unet_options(file.weights, file.members > 1 ? "members.0." : file.prefix);
    if (file.options.inputs != 1 || file.options.outputs != 1) {
      fail("expected 1 input and 1 output channel, got ", file.options.inputs, " and ", file.options.outputs);
    }
    if (file.training) file.options.dropout = file.training->settings.dropout;
    detail::require_enough_weights(file.weights, file.options, file.members);
    return file;
  });
}

MCDROP_DEFINITION void write_model(const std::filesystem::path& path, ModelFile file) {
  nlohmann::json architecture{{"network", file.options.kind == UNetKind::transposing ? "transposing-unet" : "unet"},
                              {"channels", file.options.channels},
                              {"depth", file.options.depth}};
  if (file.members > 1) architecture["members"] = file.members;
  Archive& archive = file.weights;
  archive.metadata = {{"architecture", architecture.dump()}, {"preprocessing", detail::preprocessing().dump()}};
  if (file.training) archive.metadata["training"] = nlohmann::json(*file.training).dump();
  detail::model_envelope.seal(archive, file.members > 1 ? 2 : 1);
  write_safetensors(path, archive);
}

}  // namespace mcdrop::mri
