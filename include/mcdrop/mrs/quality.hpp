#pragma once

#include <algorithm>
#include <cmath>

#include "mcdrop/mrs/grid.hpp"

namespace mcdrop::mrs {

/// The SD of the noise in the real spectrum, from second differences between 8.4 and 5.4 ppm, where little else is.
inline double noise_sd(const Signal& fid, const Grid& grid) {
  const Signal spectrum = grid.spectrum(fid);
  const Index first = grid.bin(8.4), count = grid.bin(5.4) - first;
  const Signal differences =
      spectrum.segment(first - 1, count) - 2 * spectrum.segment(first, count) + spectrum.segment(first + 1, count);
  return differences.norm() / std::sqrt(6 * 2 * count);
}

/// The full width at half maximum, in ppm, of the tallest line in the real spectrum.
inline double linewidth_ppm(const Signal& fid, const Grid& grid) {
  constexpr Index zoom = 8;
  const Eigen::VectorXd spectrum = grid.spectrum(fid, zoom).real();
  Index peak = 0;
  const double half = spectrum.maxCoeff(&peak) / 2;
  const auto reach = [&](Index direction) {
    Index at = peak;
    while (at + direction > 0 && at + direction + 1 < spectrum.size() && spectrum[at + direction] > half)
      at += direction;
    const double next = spectrum[std::clamp<Index>(at + direction, 0, spectrum.size() - 1)];
    return std::abs(at - peak) + std::clamp((spectrum[at] - half) / (spectrum[at] - next), 0.0, 1.0);
  };
  return (reach(-1) + reach(1)) * grid.step_ppm() / zoom;
}

}  // namespace mcdrop::mrs
