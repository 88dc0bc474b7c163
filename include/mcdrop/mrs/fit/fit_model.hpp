#pragma once

#include <utility>

#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/fit/brain_prior.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"

namespace mcdrop::mrs {

/// All that the fit knows before it sees a spectrum.
struct FitModel {
  FitModel(BasisSet bases, Prior prior) : bases(std::move(bases)), prior(prior) {}

  BasisSet bases;
  Prior prior;
  Background background{};
  Reported reported{bases.names};
  Preprocessor preprocess{bases};
  BrainPrior amounts{bases.names, prior};
};

}  // namespace mcdrop::mrs
