#pragma once

#include <cstdint>

#include "mcdrop/models/resnet_options.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

/// How the network makes its spectrum.
enum class Head {
  amplitudes,  ///< It mixes the basis, and has a variance of low rank.
  points       ///< It predicts each point and its variance freely, as Lee and Kim's does.
};

/// All that decides what a network learns. The defaults make the shipped models.
struct TrainingRecipe {
  SimulationOptions simulation{};
  Index epochs = 8;
  Index spectra = 80000;  ///< In each epoch, rounded up to whole batches.
  Index validation_spectra = 10000;
  bool fresh = true;  ///< Whether each epoch has new spectra, or the same again as in Lee and Kim's experiment.
  Index batch = 64;
  double learning_rate = 3e-3;
  double weight_decay = 0.01;
  std::uint64_t seed = 0;
  ResNetOptions architecture{
      .stem = {48, 8}, .stem_kernel = 15, .blocks = {{48, 2}}, .kernel = 3, .hidden = {224, 224}, .dropout = 0.02};
  Head head = Head::amplitudes;

  bool operator==(const TrainingRecipe&) const = default;
};

/// Lee and Kim's experiment, as far as their abstract gives it: healthy brains, 80,000 spectra to train on and 10,000
/// to validate, and a network that predicts each point. SNR and linewidth cover real spectra and their degraded copies.
inline TrainingRecipe paper_recipe() {
  TrainingRecipe recipe{.simulation = {.prior = Prior::healthy, .snr = Range{15, 200}, .broadening_hz = 10},
                        .epochs = 16,
                        .fresh = false,
                        .head = Head::points};
  recipe.architecture.dropout = 0.005;
  return recipe;
}

inline void validate(const TrainingRecipe& settings) {
  if (settings.batch < 2 || settings.spectra < 1 || settings.validation_spectra < 0) {
    fail<ArgumentError>("training: expected a batch of at least 2, at least 1 spectrum and no negative number to ",
                        "validate on, got ", settings.batch, ", ", settings.spectra, " and ",
                        settings.validation_spectra);
  }
}

}  // namespace mcdrop::mrs
