#pragma once

#include <algorithm>
#include <cmath>

#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

/// The decay of a water scan's magnitude, which is on the grid, from 1 at t = 0. The metabolites lie in the same field,
/// so but for T2 they decay alike, and that pins down the scale of their amplitudes. A polynomial through the logarithm
/// leaves out spoilt first points, sidebands and noise. It is empty if the water fades too soon to tell.
inline Eigen::ArrayXd water_lineshape(const Signal& water) {
  constexpr Index first = 2, terms = 8;
  const Eigen::ArrayXd magnitude = water.array().abs();
  Index end = first;
  while (end < magnitude.size() - 8 && magnitude[end] > 0.015 * magnitude[first]) ++end;
  const Index count = end - first;
  if (count < 4 * terms) return {};
  const Eigen::ArrayXd angle = Eigen::ArrayXd::LinSpaced(end, -1, 1).max(-1).min(1).acos();
  Eigen::MatrixXd chebyshev(end, terms);
  for (Index j = 0; j < terms; ++j) chebyshev.col(j) = (j * angle).cos();
  const Eigen::VectorXd weights = magnitude.segment(first, count) / magnitude[first];
  const Eigen::VectorXd coefficients = regress(weights.asDiagonal() * chebyshev.bottomRows(count),
                                               (weights.array() * weights.array().log()).matrix(), 1e-12);
  Eigen::ArrayXd logarithm(magnitude.size());
  logarithm.head(end) = product(chebyshev, coefficients);
  const Index middle = end / 2;
  const double late_slope = (logarithm[end - 1] - logarithm[middle]) / (end - 1 - middle);
  const double slope = std::min(late_slope, (logarithm[end - 1] - logarithm[0]) / end);
  for (Index n = end; n < logarithm.size(); ++n) logarithm[n] = logarithm[n - 1] + slope;
  return (logarithm - logarithm[0]).exp();
}

}  // namespace mcdrop::mrs
