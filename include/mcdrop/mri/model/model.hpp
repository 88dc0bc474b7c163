#pragma once

#include <filesystem>
#include <optional>

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/models/unet.hpp"
#include "mcdrop/mri/model/model_file.hpp"
#include "mcdrop/nn/weights.hpp"

namespace mcdrop::mri {

/// A U-Net that has learnt to reproduce normalised slices.
template <class B = Cpu>
struct Model {
  UNet<2, float, B> network;
  std::optional<TrainingRecord> training{};  ///< A plain PyTorch state dict has none.

  Index depth() const { return network.options().depth; }
};

/// Reads what `save_model` wrote, or a PyTorch state dict of either of fastMRI's U-Nets, under any prefix. The
/// architecture follows from the keys and shapes.
template <class B = Cpu>
Model<B> load_model(const std::filesystem::path& path) {
  const ModelFile file = read_model(path);
  Random random(0);
  Model<B> model{UNet<2, float, B>(file.options, random), file.training};
  naming(path, [&] { load_state(model.network, file.weights, file.prefix); });
  return model;
}

template <class B>
void save_model(const std::filesystem::path& path, const Model<B>& model) {
  write_model(path, {state(model.network), "", model.network.options(), model.training});
}

}  // namespace mcdrop::mri
