#pragma once

// Spectral registration (Near et al. 2015): each transient gets the frequency and phase that best match the others.

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <utility>
#include <vector>

#include "mcdrop/mrs/signal/fourier.hpp"

namespace mcdrop::mrs {

struct Average {
  Signal samples;        ///< The mean, so a water scan may have another number of transients.
  Index used = 1;        ///< Those that are empty, unsuppressed among suppressed ones or far from the rest are not.
  bool aligned = false;  ///< Transients that are too noisy to be aligned are averaged as they are.
  double drift_hz = 0;   ///< From the lowest frequency to the highest.
  double variation = 0;  ///< How far a typical transient lies from the mean beyond its noise, as a share of the mean.
};

namespace detail {

/// The middle of the metabolites' band in ppm, and where a mirrored spectrum has it.
inline constexpr double upfield = 2.7, downfield = 2 * centre_ppm - upfield;

/// The lower of two in the middle.
inline double low_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// Compares transients in one band of their spectra, under a window that leaves out broad tails and late noise.
class Registration {
 public:
  struct Transient {
    Index column;
    Signal band{};  ///< In the time domain, with the correction applied.
    double hz = 0, phase = 0;
  };

  Registration(double bandwidth_hz, double mhz)
      : bandwidth_hz_(bandwidth_hz), mhz_(mhz), points_(std::bit_ceil(static_cast<unsigned>(0.3 * bandwidth_hz))) {
    const Eigen::ArrayXd seconds = Eigen::ArrayXd::LinSpaced(points_, 0, points_ - 1) / bandwidth_hz;
    window_ = (1 - (-(seconds / 0.01).square()).exp()) * (-seconds / 0.08).exp();
  }

  /// What lies within 0.9 ppm of `ppm`.
  Signal band(const Signal& fid, double ppm) const {
    Signal start = fid.head(std::min(points_, fid.size()));
    start.conservativeResizeLike(Signal::Zero(points_));
    Signal spectrum = fft(start.array() * window_);
    for (Index k = 0; k < points_; ++k) {
      if (std::abs(to_ppm(std::remainder(k, points_) * bandwidth_hz_ / points_, mhz_) - ppm) > 0.9) spectrum[k] = 0;
    }
    return inverse_fft(spectrum);
  }

  /// Each is matched to the sum of the others, never to its own noise.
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
  /// Within 0.25 ppm of zero, between bins by a parabola.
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

using Transients = std::vector<Registration::Transient>;

double median_of(const Transients& transients, const auto& measure) {
  std::vector<double> values(transients.size());
  std::ranges::transform(transients, values.begin(), measure);
  return low_median(std::move(values));
}

/// Philips pads a series with empty rows, and some sequences put water scans among the others.
inline Transients usable_transients(const Eigen::MatrixXcd& signals) {
  Transients transients;
  for (Index k = 0; k < signals.cols(); ++k) {
    if (!signals.col(k).isZero(0)) transients.push_back({k});
  }
  if (transients.empty()) fail<ArgumentError>("expected a signal that is not all zero");
  const auto size = [&](const auto& transient) { return signals.col(transient.column).norm(); };
  const double typical = median_of(transients, size);
  std::erase_if(transients, [&](const auto& transient) { return size(transient) > 8 * typical; });
  return transients;
}

/// Drops the transients that motion has ruined, and gives the `variation`. `noise` is its energy in one's band.
inline double drop_outliers(Transients& transients, double noise) {
  const double count = std::ssize(transients);
  Signal mean = Signal::Zero(transients.front().band.size());
  for (const auto& transient : transients) mean += transient.band / count;
  const auto distance = [&](const auto& transient) { return (transient.band - mean).squaredNorm(); };
  const double typical = median_of(transients, distance), energy = mean.squaredNorm();
  std::erase_if(transients, [&](const auto& transient) { return distance(transient) > 5 * typical + 0.1 * energy; });
  return std::sqrt(std::max(typical - 2 * noise, 0.0) / energy);
}

}  // namespace detail

/// Aligns the columns of `signals` and averages them. Residual water changes from one transient to the next, so the
/// metabolites decide, on whichever side of the water they lie. In a water scan the water does.
inline Average average_transients(const Eigen::MatrixXcd& signals, double bandwidth_hz, double mhz) {
  detail::Transients transients = detail::usable_transients(signals);
  if (transients.size() == 1) return {signals.col(transients.front().column)};

  const detail::Registration registration(bandwidth_hz, mhz);
  const auto band = [&](const auto& transient, double ppm) {
    return registration.band(signals.col(transient.column), ppm);
  };
  const auto energy = [&](double ppm) {
    return detail::median_of(transients, [&](const auto& transient) { return band(transient, ppm).squaredNorm(); });
  };
  using detail::upfield, detail::downfield;
  const double up = energy(upfield), down = energy(downfield), noise = std::min(up, down);
  const bool is_water = energy(centre_ppm) > 1e4 * std::max(up, down);

  Average average{.samples = Signal::Zero(signals.rows()), .aligned = is_water || std::max(up, down) > 2.5 * noise};
  if (average.aligned) {
    const double ppm = is_water ? centre_ppm : up > down ? upfield : downfield;
    for (auto& transient : transients) transient.band = band(transient, ppm);
    registration.align(transients);
    average.variation = detail::drop_outliers(transients, noise);
  }
  average.used = std::ssize(transients);
  const double middle_hz = detail::median_of(transients, [](const auto& transient) { return transient.hz; });
  for (const auto& [column, unused, hz, phase] : transients) {
    const Signal correction =
        std::polar(1.0 / average.used, -phase) * lorentzian(middle_hz - hz, 0, signals.rows(), bandwidth_hz);
    average.samples += signals.col(column).cwiseProduct(correction);
  }
  const auto [lowest, highest] = std::ranges::minmax_element(transients, {}, &detail::Registration::Transient::hz);
  average.drift_hz = highest->hz - lowest->hz;
  return average;
}

}  // namespace mcdrop::mrs
