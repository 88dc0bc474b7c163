#pragma once

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

struct Average {
  Signal samples;        ///< The mean and not the sum, so that a water scan may have another number of transients.
  Index used = 1;        ///< This leaves out empty transients, unsuppressed ones and those far from the rest.
  bool aligned = false;  ///< Transients that are too noisy to be aligned are averaged as they are.
  double drift_hz = 0;   ///< The range of the transients' frequencies.
  double variation = 0;  ///< How far a typical transient lies from the mean beyond its noise, as a share of the mean.
};

/// Aligns the columns of `signals` and averages them. Residual water changes from one transient to the next, so the
/// metabolites decide, on whichever side of the water they lie. In a water scan the water does.
Average average_transients(const Eigen::MatrixXcd& signals, double bandwidth_hz, double mhz);

/// The size of the line at the water's frequency over that of all else in the spectrum, noise included. It is in the
/// hundreds or thousands for a water scan, and seldom above 50 for a spectrum whose water is suppressed.
double water_dominance(const Fid& fid);

/// Between these two it may be either: a noisy water scan, or a spectrum whose suppression is weak.
inline constexpr double least_water_dominance = 100, clear_water_dominance = 400;

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/prepare/transients_impl.hpp"
#endif
