#pragma once

#include <vector>

#include "mcdrop/mrs/signal/fid.hpp"
#include "mcdrop/mrs/signal/range.hpp"

namespace mcdrop::mrs {

/// How far a transient lay from the average.
struct Offset {
  Index column;
  double hz, phase;
  bool used = true;  ///< It is false for one that is unlike the rest.

  Signal removed_from(const Eigen::MatrixXcd& signals, double bandwidth_hz) const {
    return signals.col(column).cwiseProduct(std::polar(1.0, -phase) * lorentzian(-hz, 0, signals.rows(), bandwidth_hz));
  }
};

struct Average {
  Signal samples;          ///< The mean and not the sum, so that a water scan may have another number of transients.
  Index used = 1;          ///< This leaves out empty transients, unsuppressed ones and those far from the rest.
  bool aligned = false;    ///< Transients that are too noisy to be aligned are averaged as they are.
  double drift_hz = 0;     ///< The range of the transients' frequencies.
  double variation = 0;    ///< How far a typical transient lies from the mean beyond its noise, as a share of the mean.
  double size_spread = 0;  ///< How much larger the large transients are than the small ones, in the same terms.
  std::vector<Offset> offsets{{0, 0, 0}};  ///< Those of all but empty and unsuppressed transients.
};

/// Aligns the columns of `signals` and averages them. Residual water changes from one transient to the next, so the
/// metabolites decide, on whichever side of the water they lie. In a water scan the water does. `band` is the
/// shifts that are compared.
Average average_transients(const Eigen::MatrixXcd& signals, double bandwidth_hz, double mhz,
                           const Range& band = {1.8, 3.6});

/// The size of the line at the water's frequency over that of all else in the spectrum, noise included. It is in the
/// hundreds or thousands for a water scan, and seldom above 50 for a spectrum whose water is suppressed.
double water_dominance(const Fid& fid);

/// A scan whose `water_dominance` lies between these two limits may be either a noisy water scan, or a spectrum whose
/// suppression is weak.
inline constexpr double least_water_dominance = 100, clear_water_dominance = 400;

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/prepare/transients_impl.hpp"
#endif
