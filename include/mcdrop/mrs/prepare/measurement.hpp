#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

/// A transient of an edited series, and how far its frequency lay from the median.
struct Drift {
  Index number;
  double hz;
  bool on;
};

/// One voxel's spectrum and water scan, each as one signal and both on one scale.
struct Measurement {
  Fid spectrum{};
  std::optional<Fid> water{};
  std::vector<std::string> steps{};  ///< Sentences for the user: what was combined.
  std::vector<std::string> notes{};  ///< Sentences for the user: what was left out or is in doubt.
  bool coils_combined = false, transients_aligned = false;
  std::optional<Fid> eddy_water{};  ///< A second water scan, which corrects eddy currents in place of `water`.
  std::vector<Drift> drift{};
};

/// Combines coils, then aligns and averages transients. Both scans get the same weights, which the water decides,
/// and the same sign convention. The ON and OFF transients of MEGA-PRESS are told apart, and averaged each by
/// themselves.
Measurement combine(const Recording& spectrum, const std::optional<Recording>& water = std::nullopt);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/prepare/measurement_impl.hpp"
#endif
