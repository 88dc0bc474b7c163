#pragma once

#include <string>
#include <utility>

#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/network/trained_network.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"

namespace mcdrop::mrs {

struct ModelInfo {
  Coverage coverage{};
  TrainingRecipe training{};

  bool operator==(const ModelInfo&) const = default;
};

/// A trained network, with the bases that it learnt from.
struct Model {
  Model(ModelInfo info, BasisSet bases, TrainedNetwork network)
      : info(std::move(info)), bases(std::move(bases)), network(std::move(network)) {}

  ModelInfo info;
  BasisSet bases;
  TrainedNetwork network;
  std::string hash{};  ///< Twelve hexadecimal digits, from the file's bytes.

  // These follow from the rest, and are not in the file.
  Reported reported{bases.names};
  Preprocessor preprocess{bases};
};

}  // namespace mcdrop::mrs
