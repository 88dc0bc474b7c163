#pragma once

#include <string>
#include <utility>

#include "mcdrop/mrs/fit/fit_model.hpp"
#include "mcdrop/mrs/network/trained_network.hpp"
#include "mcdrop/mrs/quantify/intervals.hpp"

namespace mcdrop::mrs {

struct ModelInfo {
  Coverage coverage{};
  TrainingRecipe training{};

  bool operator==(const ModelInfo&) const = default;
};

/// A trained network, with its bases and the limits of its intervals.
struct Model {
  /// It needs `calibrate` before it can quantify.
  Model(ModelInfo info, BasisSet bases, TrainedNetwork network)
      : info(std::move(info)), bases(std::move(bases)), network(std::move(network)) {}

  ModelInfo info;
  BasisSet bases;
  TrainedNetwork network;
  std::string hash{};  ///< Twelve hexadecimal digits, from the file's bytes.
  IntervalLimits intervals{};

  // These follow from the rest, and are not in the file.
  Reported reported{bases.names};
  Preprocessor preprocess{bases};

  /// The fit that refines the network's answers. It has the network's own basis and prior.
  std::shared_ptr<const FitModel> fit_for(const Acquisition& acquisition) const {
    return fit_model_for(acquisition, bases, info.training.simulation);
  }
};

}  // namespace mcdrop::mrs
