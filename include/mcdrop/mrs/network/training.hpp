#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "mcdrop/mrs/quantify/interval_calibration.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

/// How to run: threads, progress, checkpoints and team. `TrainingSettings` overrule what it says about learning.
using RunOptions = TrainOptions;

inline void validate(const TrainingSettings& settings) {
  if (settings.batch < 2 || settings.spectra < 1 || settings.validation_spectra < 0) {
    fail<ArgumentError>("training: expected a batch of at least 2, at least 1 spectrum and no negative number to ",
                        "validate on, got ", settings.batch, ", ", settings.spectra, " and ",
                        settings.validation_spectra);
  }
}

/// Trains a new network on the back end B, on spectra that are simulated as it goes. A batch is a pure function of the
/// seed and its position.
template <class B = Cpu>
SpectrumNetwork train_network(const BasisSet& bases, const TrainingSettings& settings, RunOptions run = {}) {
  validate(bases);
  validate(settings);
  const Cpu::ThreadLimit limit(run.threads);
  const ExampleSource source(bases, settings.simulation, settings.seed);
  SpectrumNetworkOn<B> network(settings.architecture, bases, Random(settings.seed));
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
  std::map<Index, Batch<float>> held_out;  // Simulated when first asked for, and kept.
  const Batches<float> validation{divide_up(settings.validation_spectra, settings.batch), [&](Index, Index step) {
                                    if (!held_out.contains(step)) held_out[step] = batch(Split::validation, step);
                                    return held_out[step];
                                  }};

  run.epochs = settings.epochs;
  run.learning_rate = settings.learning_rate;
  run.weight_decay = settings.weight_decay;
  run.seed = settings.seed;
  train(network, std::bind_front(&SpectrumNetworkOn<B>::loss, &network), training, validation, run);
  return network_on<Cpu>(network, bases);
}

/// Calibrates a trained network, on no more spectra than validated it. The model is as its file will give it back: with
/// a hash, and in floats.
inline Model complete_model(const BasisSet& bases, const TrainingSettings& settings, SpectrumNetwork network,
                            CalibrateOptions options = {}) {
  Model model{{bases.coverage, settings}, bases, std::move(network)};
  options.spectra = std::max(std::min(settings.validation_spectra, options.spectra), CalibrateOptions::least_spectra);
  calibrate(model, options);
  return decode_model(encode_model(model));
}

template <class B = Cpu>
Model train_model(const BasisSet& bases, const TrainingSettings& settings = {}, const RunOptions& run = {}) {
  return complete_model(bases, settings, train_network<B>(bases, settings, run), {.threads = run.threads});
}

}  // namespace mcdrop::mrs
