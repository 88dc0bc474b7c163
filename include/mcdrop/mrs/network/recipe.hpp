#pragma once

#include <cstdint>

#include "mcdrop/models/resnet_options.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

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

  bool operator==(const TrainingRecipe&) const = default;
};

inline void validate(const TrainingRecipe& settings) {
  if (settings.batch < 2 || settings.spectra < 1 || settings.validation_spectra < 0) {
    fail<ArgumentError>("training: expected a batch of at least 2, at least 1 spectrum and no negative number to ",
                        "validate on, got ", settings.batch, ", ", settings.spectra, " and ",
                        settings.validation_spectra);
  }
}

}  // namespace mcdrop::mrs
