#pragma once

#include <concepts>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/models/unet.hpp"
#include "mcdrop/mri/model/training_record.hpp"
#include "mcdrop/mri/scan/normalisation.hpp"
#include "mcdrop/nn/weights.hpp"

namespace mcdrop::mri {

/// A U-Net that has learnt to reproduce normalised slices.
template <class B = Cpu>
struct Model {
  UNet<2, float, B> network;
  std::optional<TrainingRecord> training{};  ///< A plain PyTorch state dict has none.

  Index depth() const { return network.options().depth; }
};

namespace detail {

inline constexpr const char* model_format_version = "1";

inline nlohmann::json preprocessing() {
  return {{"normalise", "z-score of each slice"}, {"epsilon", Normalisation::epsilon}, {"clamp", Normalisation::limit}};
}

/// Throws unless the metadata is that of an MRI model of this version, or says nothing of mcdrop.
inline std::optional<TrainingRecord> read_metadata(const Archive& archive) try {
  const auto entry = [&](const char* key) {
    return archive.metadata.contains(key) ? archive.metadata.at(key) : std::string();
  };
  if (!entry("method").empty() && entry("method") != "mri") fail("it is a model for '", entry("method"), "'");
  if (entry("format_version").empty()) return std::nullopt;
  if (entry("format_version") != model_format_version) {
    fail("expected format version ", model_format_version, ", got ", entry("format_version"), "; update mcdrop");
  }
  if (nlohmann::json::parse(entry("preprocessing")) != preprocessing()) {
    fail("expected the preprocessing ", preprocessing(), ", got ", entry("preprocessing"));
  }
  if (entry("training").empty()) return std::nullopt;
  return nlohmann::json::parse(entry("training")).get<TrainingRecord>();
} catch (const nlohmann::json::exception& error) {
  fail("its metadata is damaged: ", error.what());
}

/// A few small tensors can imply a network of gigabytes, which should not be built only to find that they do not fit.
inline void require_enough_weights(const Archive& archive, const UNetOptions& options) {
  validate(options);
  const Index width = options.channels << (options.depth - 1), least = 9 * width * width;
  Index held = 0;
  for (const auto& entry : archive.tensors) held += entry.second.size();
  if (held < least) {
    fail("its keys imply a U-Net of ", options.channels, " channels and depth ", options.depth,
         ", which has more than ", least, " weights, and it holds ", held);
  }
}

template <class B>
Model<B> model_of(const Archive& archive) {
  const std::optional<TrainingRecord> training = read_metadata(archive);
  const std::string prefix = unet_prefix(archive);
  UNetOptions options = unet_options(archive, prefix);
  if (options.inputs != 1 || options.outputs != 1) {
    fail("expected 1 input and 1 output channel, got ", options.inputs, " and ", options.outputs);
  }
  if (training) options.dropout = training->settings.dropout;
  require_enough_weights(archive, options);
  Random random(0);
  Model<B> model{UNet<2, float, B>(options, random), training};
  load_state(model.network, archive, prefix);
  return model;
}

}  // namespace detail

/// The same model on another back end.
template <class To, class From>
Model<To> copy_to(const Model<From>& model) {
  if constexpr (std::same_as<To, From>) {
    return model;
  } else {
    Random random(0);
    Model<To> copy{UNet<2, float, To>(model.network.options(), random), model.training};
    load_state(copy.network, state(model.network));
    return copy;
  }
}

/// Reads what `save_model` wrote, or a PyTorch state dict of either of fastMRI's U-Nets, under any prefix. The
/// architecture follows from the keys and shapes.
template <class B = Cpu>
Model<B> load_model(const std::filesystem::path& path) {
  const std::string bytes = read_model_bytes(path);
  try {
    return detail::model_of<B>(decode_safetensors(bytes));
  } catch (const Error& error) {
    fail_on(path, "not usable as an MRI model: ", error.what());
  }
}

template <class B>
void save_model(const std::filesystem::path& path, const Model<B>& model) {
  const UNetOptions& options = model.network.options();
  const nlohmann::json architecture{{"network", options.kind == UNetKind::transposing ? "transposing-unet" : "unet"},
                                    {"channels", options.channels},
                                    {"depth", model.depth()}};
  Archive archive = state(model.network);
  archive.metadata = {{"format_version", detail::model_format_version},
                      {"method", "mri"},
                      {"architecture", architecture.dump()},
                      {"preprocessing", detail::preprocessing().dump()}};
  if (model.training) archive.metadata["training"] = nlohmann::json(*model.training).dump();
  write_safetensors(path, archive);
}

}  // namespace mcdrop::mri
