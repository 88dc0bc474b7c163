#pragma once

#include <utility>

#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

/// The model passes through its file's encoding, so it has its hash and is rounded to floats.
inline Model complete_model(const BasisSet& bases, const TrainingRecipe& settings, TrainedNetwork network) {
  return decode_model(encode_model({{bases.coverage, settings}, bases, std::move(network)}));
}

template <class B = Cpu>
Model train_model(const BasisSet& bases, const TrainingRecipe& settings = {}, const TrainOptions& run = {}) {
  return complete_model(bases, settings, train_network<B>(bases, settings, run));
}

}  // namespace mcdrop::mrs
