#pragma once

#include <string>
#include <utility>

#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/fit/brain_prior.hpp"
#include "mcdrop/mrs/network/network.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"
#include "mcdrop/mrs/quantify/intervals.hpp"
#include "mcdrop/mrs/quantify/model_info.hpp"

namespace mcdrop::mrs {

/// All that quantification needs.
struct Model {
  /// Without a background and a calibration, it needs `calibrate` before it can quantify.
  Model(ModelInfo info, BasisSet bases, SpectrumNetwork network)
      : info(std::move(info)), bases(std::move(bases)), network(std::move(network)) {}

  ModelInfo info;
  BasisSet bases;
  SpectrumNetwork network;
  std::string hash{};  ///< Twelve hexadecimal digits, from the file's bytes.
  Background background{};
  Calibration calibration{};

  // These follow from the rest, and are not in the file.
  Preprocessor preprocess{bases};
  BrainPrior prior{bases.names, info.training.simulation.prior};

  /// Whether models made this way have been compared with LCModel on real subjects.
  bool validated_in_vivo() const {
    return bases.built_in && info.coverage == coverage_at_3t(30, Localisation::press) &&
           info.training.simulation == SimulationOptions{};
  }
};

}  // namespace mcdrop::mrs
