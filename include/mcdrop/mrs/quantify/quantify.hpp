#pragma once

#include <cstdint>
#include <optional>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/quantify/model_choice.hpp"
#include "mcdrop/mrs/quantify/result.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"

namespace mcdrop::mrs {

struct QuantifyOptions {
  std::optional<Fid> water{};  ///< The voxel's unsuppressed scan: it corrects eddy currents, and gives mM.
  WaterScaling scaling{};
  Index passes = 50;
  std::uint64_t seed = 0;
  int threads = 0;
  Estimator estimator = Estimator::refined;
  bool eddy_correction = true;  ///< Turn it off for a spectrum that has been corrected already.

  /// Whether the water scan is to correct this spectrum's eddy currents.
  bool corrects_eddy_currents(const Fid& spectrum) const {
    return water && eddy_correction && !spectrum.acquisition.eddy_corrected;
  }
};

/// Quantifies one spectrum. It throws if the model does not cover the acquisition.
/// A spectrum that the model does not explain comes back with a `misfit`.
Quantification quantify(const Model& model, const Fid& spectrum, const QuantifyOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/quantify/quantify_impl.hpp"
#endif
