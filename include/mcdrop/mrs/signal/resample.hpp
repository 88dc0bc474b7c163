#pragma once

#include <algorithm>
#include <cmath>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/signal/grid.hpp"

namespace mcdrop::mrs {

/// How many samples come before any zeros that pad the signal.
inline Index recorded_points(const Signal& samples) {
  Index count = samples.size();
  while (count > 0 && samples[count - 1] == 0.0) --count;
  return count;
}

/// How many samples are not padding once the signal is on the grid.
inline Index recorded_points(const Fid& fid, const Grid& grid) {
  const double points = recorded_points(fid.samples) * grid.bandwidth_hz(fid.mhz()) / fid.bandwidth_hz();
  return std::lround(std::min<double>(points, grid.points));
}

/// `fid` on the grid, in its own units. What lies outside the grid's band is dropped, and a short signal is padded.
Signal resample(const Fid& fid, const Grid& grid);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/signal/resample_impl.hpp"
#endif
