#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/fit/brain_prior.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"

namespace mcdrop::mrs {

/// The metabolites at an echo time other than the stated one, which may explain a spectrum better.
struct RivalEcho {
  GridBasis basis;
  Eigen::VectorXd typical;
};

/// All that the fit knows of a protocol before it sees a spectrum.
struct FitModel {
  explicit FitModel(BasisSet bases);

  double mhz() const { return bases.variants.front().mhz; }
  double te_ms() const { return bases.variants.front().te_ms; }

  BasisSet bases;  ///< The fit blends its variants.
  BrainPrior amounts;
  Background background;
  Reported reported;
  Preprocessor preprocess;
  std::vector<RivalEcho> rivals;
  /// At the usual echo times of MEGA-PRESS: what a usual brain's signal gains if ON is averaged into it. Otherwise it
  /// is empty.
  Signal averaged_editing{};
};

/// The fit's model for the protocol in a header, with the literature's prior. The basis is simulated, unless the user
/// has one. `macromolecules` is the user's own spectrum of them, and `added` names some of `optional_compounds`.
/// Recent models are kept, for all threads.
std::shared_ptr<const FitModel> fit_model_for(const Acquisition& acquisition, const BasisSet* own = nullptr,
                                              const Signal& macromolecules = {},
                                              const std::vector<std::string>& added = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/fit/fit_model_impl.hpp"
#endif
