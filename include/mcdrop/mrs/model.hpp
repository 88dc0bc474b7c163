#pragma once

#include <string>

#include "mcdrop/mrs/model_info.hpp"
#include "mcdrop/mrs/network.hpp"

namespace mcdrop::mrs {

/// All that quantification needs, and all that a model file holds.
struct Model {
  ModelInfo info;
  BasisSet bases;
  SpectrumNetwork network;
  std::string hash{};  ///< Twelve hexadecimal digits, from the file's bytes.

  /// Whether models made this way have been compared with LCModel on real subjects.
  bool validated_in_vivo() const {
    return bases.built_in && info.coverage == coverage_at_3t(30, Localisation::press) &&
           info.training.simulation == SimulationOptions{};
  }
};

}  // namespace mcdrop::mrs
