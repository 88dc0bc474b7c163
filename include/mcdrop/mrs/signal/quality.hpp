#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "mcdrop/mrs/signal/grid.hpp"

namespace mcdrop::mrs {

/// The variance that the real spectrum's noise would have if the whole signal were like its samples from `start` to
/// `end`. It is taken between 8.4 and 5.6 ppm, without the few narrow lines there, such as NAA's amide.
inline double noise_variance(const Signal& fid, const Grid& grid, Index start, Index end) {
  // The gate opens and closes slowly, so that strong lines elsewhere do not leak into the band.
  Eigen::ArrayXd gate = Eigen::ArrayXd::Zero(grid.points);
  const Eigen::ArrayXd place = Eigen::ArrayXd::LinSpaced(end - start, 0, end - start);
  gate.segment(start, end - start) = ((place.min(place.reverse()) / 24).min(1) * std::numbers::pi / 2).sin().square();
  Eigen::ArrayXd power = grid.spectrum(gate * fid.array())(Eigen::seq(grid.bin(8.4), grid.bin(5.6))).array().abs2();
  std::sort(power.begin(), power.end());
  double mean = power[power.size() / 2] / std::numbers::ln2;
  for (int round = 0; round < 3; ++round) {
    // Powers are exponentially distributed, so those under 5 times their mean have 96.6 % of it.
    mean = power.head(std::max<Index>((power < 5 * mean).count(), 1)).mean() / 0.966;
  }
  return mean / 2 * grid.points / gate.square().sum();
}

/// The SD of the noise in the real spectrum, from after the first fifth of the `recorded` samples, by when the lines
/// have faded. If only some samples were measured, it is what a whole signal would have. Where line broadening has
/// damped the noise, it is that of the start, where the metabolites' signal is.
inline double noise_sd(const Signal& fid, const Grid& grid, std::optional<Index> recorded = {}) {
  const Index end = std::max(recorded.value_or(grid.points), grid.points / 5);
  const bool fades = end > grid.points / 2 &&
                     noise_variance(fid, grid, end / 4, end / 2) > 3 * noise_variance(fid, grid, 3 * end / 4, end);
  return std::sqrt(fades ? noise_variance(fid, grid, 16, grid.points / 4) : noise_variance(fid, grid, end / 5, end));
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
