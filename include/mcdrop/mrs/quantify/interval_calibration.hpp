#pragma once

#include <functional>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/mrs/quantify/model.hpp"

namespace mcdrop::mrs {

struct JointAnalysis;

using ProgressCallback = std::function<void(Index done, Index total)>;

/// Analyses the first `count` spectra of a split, several at a time. `visit` is called with each one's number, and
/// from several threads at once.
void analyse_simulations(const Model& model, const SimulatedSet& source, Split split, Index count,
                         const Sampling& options, const ProgressCallback& progress,
                         const std::function<void(Index, const SimulatedCase&, const JointAnalysis&)>& visit);

struct CalibrateOptions {
  static constexpr Index least_spectra = 64;

  Index spectra = 3000;
  int threads = 0;
  ProgressCallback progress{};
};

/// Finds where each interval must end, from simulations that neither training nor evaluation sees. It is a pure
/// function of the model's basis, settings and weights.
void calibrate(Model& model, const CalibrateOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/quantify/interval_calibration_impl.hpp"
#endif
