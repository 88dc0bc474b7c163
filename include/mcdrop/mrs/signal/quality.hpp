#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "mcdrop/mrs/signal/grid.hpp"

namespace mcdrop::mrs {

/// The SD of the noise in the real spectrum, from between 8.4 and 5.4 ppm, where little else is, and from 30 ms on,
/// when the tails of other lines have gone. If only `recorded` samples were measured, it is what a whole signal would
/// have. Where line broadening has damped the noise, it is that of the start, where the metabolites' signal is.
inline double noise_sd(const Signal& fid, const Grid& grid, std::optional<Index> recorded = {}) {
  const Index first = grid.bin(8.4), count = grid.bin(5.4) - first;
  const Eigen::ArrayXd taper = Eigen::ArrayXd::LinSpaced(count, 0, std::numbers::pi).sin().square();
  const Eigen::ArrayXd power = inverse_fft(taper * grid.spectrum(fid).segment(first, count).array()).array().abs2();
  const Index start = count / 16,
              end = std::max(count * recorded.value_or(grid.points) / grid.points - start / 2, count / 4);
  const double whole = power.segment(start, end - start).mean(), early = power.segment(start, count / 4 - start).mean();
  return std::sqrt((early > 2 * whole ? early : whole) * count / (2 * taper.square().mean()));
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
