#pragma once

// The templates that run the network on a back end. A program that sets MCDROP_MRS_COMPILED has them for the CPU, and
// includes this header in one unit to instantiate them for any other back end.

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/mc/predict.hpp"
#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/mrs/network/network.hpp"
#include "mcdrop/mrs/network/trained_network.hpp"
#include "mcdrop/nn/weights.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

template <class B>
void TrainedNetwork::run_on(const BasisSet& bases) {
  using Net = SpectrumNetwork<B>;
  const auto network = prepare(with_weights<Net>(weights_, architecture_, head_, bases, Random(0)));
  sample_ = [network](const Tensor<float>& inputs, const Sampling& how) {
    return sample(network, inputs,
                  {.passes = how.passes,
                   .dropout = how.dropout,
                   .seed = how.seed,
                   .threads = how.threads,
                   .precision = Precision::fp32,
                   .standard_error = false});
  };
}

template <class B>
TrainedNetwork train_network(const BasisSet& bases, const TrainingRecipe& settings, TrainOptions run) {
  validate(bases);
  validate(settings);
  const Cpu::ThreadLimit limit(run.threads);
  const SimulatedSet source(bases, settings.simulation, settings.seed);
  SpectrumNetwork<B> network(settings.architecture, settings.head, bases, Random(settings.seed));
  network.adapt_to(source(Split::training, 0, std::min<Index>(settings.spectra, 8192)).inputs);

  const auto batch = [&, units = network.units()](Split split, Index number) {
    LabelledInputs examples = source(split, number * settings.batch, settings.batch);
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
  train(network, std::bind_front(&SpectrumNetwork<B>::loss, &network), training, validation, run);
  return {settings, bases, state(network)};
}

}  // namespace mcdrop::mrs
