#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

/// The decay of a water scan's magnitude. The metabolites lie in the same field, so but for T2 they decay alike, and
/// that pins down the scale of their amplitudes.
struct WaterLineshape {
  double lorentzian = 0;     ///< The nearest Voigt line's Lorentzian width, in Hz at 3 T.
  double gaussian = 0;       ///< The rate of that line's Gaussian decay, in 1/s² at 3 T.
  Eigen::ArrayXd departure;  ///< The water's decay over that line's, from 1 at t = 0.
};

/// `water` is on the grid. A polynomial through the logarithm of its magnitude leaves out spoilt first points,
/// sidebands and noise. There is no result if the water fades too soon to tell.
inline std::optional<WaterLineshape> water_lineshape(const Signal& water, const Grid& grid) {
  constexpr Index first = 2, probe = 75, terms = 8;
  const Eigen::ArrayXd seconds = grid.times() * hz_at_3t, measured = water.array().abs();
  // The water is first given a usual decay, so that broadening it changes neither the samples used nor their weights.
  const double extra_rate = std::log(measured[first] / measured[probe]) / (seconds[probe] - seconds[first]) - 20;
  const Eigen::ArrayXd magnitude = measured / measured[first] * (extra_rate * (seconds - seconds[first])).exp();
  const double noise_floor = std::min(5 * measured.tail(64).mean(), 0.015 * measured[first]);
  Index end = first;
  while (end < grid.points - 8 && magnitude[end] > 0.012 && measured[end] > noise_floor) ++end;
  const Index count = end - first;
  if (count < 4 * terms || !std::isfinite(extra_rate)) return {};

  const Eigen::ArrayXd angle = Eigen::ArrayXd::LinSpaced(end, -1, 1).max(-1).min(1).acos();
  Eigen::MatrixXd chebyshev(end, terms);
  for (Index j = 0; j < terms; ++j) chebyshev.col(j) = (j * angle).cos();
  const Eigen::VectorXd weights = magnitude.segment(first, count);
  const Eigen::VectorXd logarithm =
      product(chebyshev, regress(weights.asDiagonal() * chebyshev.bottomRows(count),
                                 (weights.array() * weights.array().log()).matrix(), 1e-12));
  Eigen::MatrixXd voigt(end, 3);
  voigt << Eigen::VectorXd::Ones(end), -seconds.head(end).matrix(), -seconds.head(end).square().matrix();
  const Eigen::VectorXd emphasis = (logarithm / 2).array().exp();
  const Eigen::VectorXd rates = regress(emphasis.asDiagonal() * voigt, emphasis.cwiseProduct(logarithm), 1e-15);
  const Eigen::ArrayXd rest = logarithm - product(voigt, rates);
  Eigen::ArrayXd departure = Eigen::ArrayXd::Constant(grid.points, rest[end - 1]);
  departure.head(end) = rest;
  return WaterLineshape{(rates[1] + extra_rate) / std::numbers::pi, rates[2], (departure - rest[0]).exp()};
}

}  // namespace mcdrop::mrs
