#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

  // What these point to must outlive the call.
  const BasisSet* basis = nullptr;  ///< The user's own, from `basis_set`, in place of a simulated one.
  Signal macromolecules{};          ///< The user's own, from `measured_macromolecules`.
  const Model* network = nullptr;   ///< It adds its answer if it covers the acquisition. `published` needs one.

  std::optional<Fid> eddy_water{};  ///< A second water scan, which corrects eddy currents in place of `water`.
  /// Gives mM without a water scan: what a unit of amplitude on the scale of `Basis` stands for, but for relaxation.
  /// A spectrum whose scale is known so is never refused as a water scan.
  std::optional<double> mm_per_unit{};
  std::vector<std::string> added{};  ///< Names of `optional_compounds` to fit and report too, such as "2HG".

  /// Whether the water scan is to correct this spectrum's eddy currents.
  bool corrects_eddy_currents(const Fid& spectrum) const {
    return water && eddy_correction && !spectrum.acquisition.eddy_corrected;
  }
};

/// Quantifies a spectrum of any protocol, by a fit whose basis is simulated from the acquisition and whose prior is the
/// literature's. It needs no file, and may be called from several threads. The first spectrum of a protocol takes
/// longer than the rest. One that the fit does not explain comes back with a `misfit`.
Quantification quantify(const Fid& spectrum, const QuantifyOptions& options = {});

/// The same with a model's network, and with its basis if that is the user's. It throws if the model does not cover the
/// acquisition.
Quantification quantify(const Model& model, const Fid& spectrum, QuantifyOptions options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/quantify/quantify_impl.hpp"
#endif
