#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "mcdrop/mrs/examples.hpp"
#include "mcdrop/mrs/model_file.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

struct RunOptions {
  int threads = 0;
  std::function<void(const Progress&)> progress{};
};

inline void validate(const TrainingSettings& settings) {
  if (settings.batch < 2 || settings.spectra < 1 || settings.validation_spectra < 0) {
    fail<ArgumentError>("training: expected a batch of at least 2, at least 1 spectrum and no negative number to ",
                        "validate on, got ", settings.batch, ", ", settings.spectra, " and ",
                        settings.validation_spectra);
  }
}

/// Trains a new network on spectra that are simulated as it goes.
inline Model train_model(const BasisSet& bases, const TrainingSettings& settings = {}, const RunOptions& run = {}) {
  validate(bases);
  validate(settings);
  const Cpu::ThreadLimit limit(run.threads);
  const ExampleSource source(bases, settings.simulation, settings.seed);
  Model model{{bases.coverage, settings}, bases, {settings.architecture, bases, Random(settings.seed)}};
  SpectrumNetwork& network = model.network;
  network.adapt_to(source(Split::training, 0, std::min<Index>(settings.spectra, 8192)).inputs);

  const auto batch = [&, units = network.units()](Split split, Index number) {
    Examples examples = source(split, number * settings.batch, settings.batch);
    const Eigen::ArrayXXd scales = units * examples.scales.transpose();
    return Batch<float>{std::move(examples.inputs), columns_to_tensor(examples.concentrations.array() / scales)};
  };
  const Index steps = divide_up(settings.spectra, settings.batch);
  const Batches<float> training{steps, [&](Index epoch, Index step) {
                                  return batch(Split::training, (settings.fresh ? epoch * steps : 0) + step);
                                }};
  std::vector<Batch<float>> held_out;  // Simulated when first asked for, and kept.
  const Batches<float> validation{divide_up(settings.validation_spectra, settings.batch), [&](Index, Index step) {
                                    if (step == std::ssize(held_out))
                                      held_out.push_back(batch(Split::validation, step));
                                    return held_out[step];
                                  }};

  train(network, std::bind_front(&SpectrumNetwork::loss, &network), training, validation,
        {.epochs = settings.epochs,
         .learning_rate = settings.learning_rate,
         .weight_decay = settings.weight_decay,
         .seed = settings.seed,
         .progress = run.progress});
  return decode_model(encode_model(model));  // As its file will give it back: with a hash, and the basis in floats.
}

}  // namespace mcdrop::mrs
