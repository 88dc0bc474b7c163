#pragma once

// Spectral registration (Near et al. 2015): each transient gets the frequency and phase that best match the others.

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <vector>

#include "mcdrop/mrs/signal/fourier.hpp"

namespace mcdrop::mrs::detail {

/// The middle of the metabolites' band in ppm, and where a mirrored spectrum has it.
inline constexpr double upfield = 2.7, downfield = 2 * centre_ppm - upfield;

/// Compares transients in one band of their spectra, under a window that leaves out broad tails and late noise.
class Registration {
 public:
  struct Transient {
    Index column;
    Signal band{};  ///< The compared band as a signal in time, with the correction so far applied.
    double hz = 0, phase = 0;
  };

  Registration(double bandwidth_hz, double mhz)
      : bandwidth_hz_(bandwidth_hz), mhz_(mhz), points_(std::bit_ceil(static_cast<unsigned>(0.3 * bandwidth_hz))) {
    const Eigen::ArrayXd seconds = Eigen::ArrayXd::LinSpaced(points_, 0, points_ - 1) / bandwidth_hz;
    window_ = (1 - (-(seconds / 0.01).square()).exp()) * (-seconds / 0.08).exp();
  }

  Signal windowed(const Signal& fid) const {
    Signal start = fid.head(std::min(points_, fid.size()));
    start.conservativeResizeLike(Signal::Zero(points_));
    return start.array() * window_;
  }

  /// The part of the windowed signal whose frequencies lie within `reach` of `ppm`.
  Signal band(const Signal& fid, double ppm, double reach = 0.9) const {
    Signal spectrum = fft(windowed(fid));
    for (Index k = 0; k < points_; ++k) {
      if (std::abs(to_ppm(std::remainder(k, points_) * bandwidth_hz_ / points_, mhz_) - ppm) > reach) spectrum[k] = 0;
    }
    return inverse_fft(spectrum);
  }

  /// Each transient is matched to the sum of the others, so that it cannot lock on to its own noise.
  void align(std::vector<Transient>& transients) const {
    Signal sum = Signal::Zero(points_);
    for (const Transient& transient : transients) sum += transient.band;
    for (int sweep = 0; sweep < 4; ++sweep) {
      for (Transient& transient : transients) {
        sum -= transient.band;
        const double hz = strongest_hz(sum.conjugate().cwiseProduct(transient.band));
        transient.band.array() *= lorentzian(-hz, 0, points_, bandwidth_hz_).array();
        const double phase = std::arg(sum.dot(transient.band));
        transient.band *= std::polar(1.0, -phase);
        transient.hz += hz;
        transient.phase += phase;
        sum += transient.band;
      }
    }
  }

 private:
  /// The frequency of the tallest peak within 0.25 ppm of zero. A parabola interpolates between the bins.
  double strongest_hz(const Signal& product) const {
    const Signal spectrum = fft(product);
    const auto height = [&](Index k) { return std::abs(spectrum[(k + points_) % points_]); };
    const Index reach = std::min<Index>(std::lround(0.25 * mhz_ * points_ / bandwidth_hz_), points_ / 2);
    Index best = 0;
    for (Index k = -reach; k <= reach; ++k) best = height(k) > height(best) ? k : best;
    const double curvature = height(best - 1) - 2 * height(best) + height(best + 1);
    const double fraction = curvature < 0 ? 0.5 * (height(best - 1) - height(best + 1)) / curvature : 0;
    return (best + std::clamp(fraction, -1.0, 1.0)) * bandwidth_hz_ / points_;
  }

  double bandwidth_hz_, mhz_;
  Index points_;
  Eigen::ArrayXd window_;
};

}  // namespace mcdrop::mrs::detail
