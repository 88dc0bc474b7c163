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

/// A trained network, with the fit that refines its answers and the limits of their intervals.
struct Model : FitModel {
  /// It needs `calibrate` before it can quantify.
  Model(const ModelInfo& info, BasisSet bases, TrainedNetwork network)
      : FitModel(std::move(bases), info.training.simulation.prior), info(info), network(std::move(network)) {}

  ModelInfo info;
  TrainedNetwork network;
  std::string hash{};  ///< Twelve hexadecimal digits, from the file's bytes.
  IntervalLimits intervals{};

  /// Whether models made this way have been compared with LCModel on real subjects.
  bool validated_in_vivo() const {
    return bases.built_in && info.coverage == coverage_at_3t(30, Localisation::press) &&
           info.training.simulation == SimulationOptions{};
  }
};

}  // namespace mcdrop::mrs
