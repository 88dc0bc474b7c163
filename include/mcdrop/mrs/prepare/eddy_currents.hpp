#pragma once

#include <complex>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// Takes the water scan's phase out of `fid`, sample by sample (Klose 1990). Both have the same sampling.
/// Once the water has fallen to 1 % its phase is mostly noise, and its mean frequency stands in for it.
inline Signal correct_eddy_currents(Signal fid, const Signal& water) {
  if (water.size() != fid.size()) {
    fail<ShapeError>("eddy-current correction: expected a water scan of ", fid.size(), " points, got ", water.size());
  }
  Index peak = 0;
  const double faint = 0.01 * water.cwiseAbs().maxCoeff(&peak);
  const double mean_step = std::arg(water.head(water.size() - 1).dot(water.tail(water.size() - 1)));
  bool faded = false;
  double phase = 0;
  for (Index n = 0; n < fid.size(); ++n) {
    faded = faded || (n > peak && std::abs(water[n]) < faint);
    phase = faded ? phase + mean_step : std::arg(water[n]);
    fid[n] *= std::polar(1.0, -phase);
  }
  return fid;
}

}  // namespace mcdrop::mrs
