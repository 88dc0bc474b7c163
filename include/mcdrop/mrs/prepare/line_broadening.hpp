#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>
#include "mcdrop/mrs/signal/fid.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The SD of the noise in some samples, but for a constant: from the median power away from metabolites and water.
inline double local_noise(const Fid& fid, Index start, Index count) {
  const Eigen::ArrayXd gate = Eigen::ArrayXd::LinSpaced(count, 0, std::numbers::pi).sin().square().square();
  const Signal spectrum = fft(gate * fid.samples.segment(start, count).array());
  double least = HUGE_VAL;
  for (const double side : {1, -1}) {  // The signal may be mirrored, so the quieter side of the water counts.
    std::vector<double> powers;
    for (Index k = 0; k < count; ++k) {
      const double ppm = to_ppm(side * std::remainder(1.0 * k / count, 1) * fid.bandwidth_hz(), fid.mhz());
      if (!is_within(ppm, 0, 5.7)) powers.push_back(std::norm(spectrum[k]));
    }
    std::nth_element(powers.begin(), powers.begin() + std::ssize(powers) / 2, powers.end());
    least = std::min(least, powers[powers.size() / 2]);
  }
  return std::sqrt(least / gate.square().sum());
}

}  // namespace detail

/// Undoes exponential or Gaussian line broadening, and says whether there was any. The fit needs steady noise, and
/// broadening is found from how the noise fades. If that fading ends in a floor, the signal is cut there.
inline bool undo_line_broadening(Fid& fid) {
  const double span_ppm = fid.bandwidth_hz() / fid.mhz();
  const Index gate = 8 * std::lround(span_ppm), step = gate / 3;  // The gate lasts 64 ms at 3 T.
  const Index usable = std::min(recorded_points(fid.samples), 16 * gate);
  if (!(span_ppm > 7) || usable < 3 * gate || !fid.samples.allFinite()) return false;
  // The first gates are left out, since the amides' broad lines still show there.
  Index count = (usable - gate) / step - 1;
  const Eigen::ArrayXd places = (Eigen::ArrayXd::LinSpaced(count, 2, count + 1) * step + gate / 2.0) / usable;
  const Eigen::VectorXd logarithms = Eigen::VectorXd::NullaryExpr(
      count, [&](Index j) { return std::log(detail::local_noise(fid, (j + 2) * step, gate) + 1e-300); });
  Eigen::MatrixXd powers(count, 3);
  powers << Eigen::ArrayXd::Ones(count), places, places.square();
  for (const Index all = count; count >= 5; --count) {
    const Eigen::VectorXd parabola = regress(powers.topRows(count), logarithms.head(count));
    const Eigen::VectorXd fitted = product(powers.topRows(count), parabola);
    if ((logarithms.head(count) - fitted).norm() > 0.3 * std::sqrt(count)) continue;
    // In a signal with no noise at all, what fades is leakage and rounding.
    if (fitted[0] - fitted[count - 1] < 0.8 || parabola[0] < std::log(1e-5 * fid.samples.cwiseAbs().maxCoeff()))
      return false;
    const Index end = count == all ? usable : std::lround(places[count - 1] * usable);
    const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(end, 0, end - 1) / usable;
    Eigen::ArrayXd inverse = Eigen::ArrayXd::Zero(fid.samples.size());
    inverse.head(end) = (-parabola[1] * t - parabola[2] * t.square()).exp();
    fid.samples.array() *= inverse;
    if (fid.on.size() > 0) fid.on.array() *= inverse;
    return true;
  }
  return false;
}

}  // namespace mcdrop::mrs
