#pragma once

#include <cstdint>

#include "mcdrop/models/resnet.hpp"
#include "mcdrop/mrs/signal/coverage.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

/// The defaults make the shipped models.
struct TrainingSettings {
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

  bool operator==(const TrainingSettings&) const = default;
};

struct ModelInfo {
  Coverage coverage{};
  TrainingSettings training{};

  bool operator==(const ModelInfo&) const = default;
};

}  // namespace mcdrop::mrs
