#pragma once

#include <algorithm>
#include <utility>

#include "mcdrop/mrs/quantify/interval_calibration.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

/// Calibrates a trained network, on no more spectra than validated it. The model passes through its file's
/// encoding, so it has its hash and is rounded to floats.
inline Model complete_model(const BasisSet& bases, const TrainingRecipe& settings, TrainedNetwork network,
                            CalibrateOptions options = {}) {
  Model model{{bases.coverage, settings}, bases, std::move(network)};
  options.spectra = std::max(std::min(settings.validation_spectra, options.spectra), CalibrateOptions::least_spectra);
  calibrate(model, options);
  return decode_model(encode_model(model));
}

template <class B = Cpu>
Model train_model(const BasisSet& bases, const TrainingRecipe& settings = {}, const TrainOptions& run = {}) {
  return complete_model(bases, settings, train_network<B>(bases, settings, run), {.threads = run.threads});
}

}  // namespace mcdrop::mrs
