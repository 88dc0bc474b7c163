#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/prepare/registration.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The median, or the lower of the two middle values.
inline double low_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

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

/// Drops the transients that motion has ruined, and returns `Average::variation`. `noise` is the energy of the noise in
/// one transient's band.
inline double drop_outliers(Transients& transients, double noise) {
  const double count = std::ssize(transients);
  Signal mean = Signal::Zero(transients.front().band.size());
  for (const auto& transient : transients) mean += transient.band / count;
  const auto distance = [&](const auto& transient) { return (transient.band - mean).squaredNorm(); };
  const double typical = median_of(transients, distance), energy = mean.squaredNorm();
  std::erase_if(transients, [&](const auto& transient) { return distance(transient) > 5 * typical + 0.1 * energy; });
  return std::sqrt(std::max(typical - 2 * noise, 0.0) / energy);
}

/// Gives `Average::size_spread`, from the sizes a fifth of the way in from either end. Few transients cannot tell.
inline double size_spread(const Transients& transients, double noise) {
  if (transients.size() < 4) return 0;
  Signal mean = Signal::Zero(transients.front().band.size());
  for (const auto& transient : transients) mean += transient.band / std::ssize(transients);
  std::vector<double> sizes;
  for (const auto& transient : transients) sizes.push_back(mean.dot(transient.band).real() / mean.squaredNorm());
  std::ranges::sort(sizes);
  constexpr double freedom = 25;  // A band holds about so many independent values of noise.
  const std::size_t tail = sizes.size() / 5;
  return sizes[sizes.size() - 1 - tail] - sizes[tail] - 3 * std::sqrt(noise / freedom) / mean.norm();
}

}  // namespace detail

MCDROP_DEFINITION Average average_transients(const Eigen::MatrixXcd& signals, double bandwidth_hz, double mhz,
                                             const Range& band) {
  detail::Transients all = detail::usable_transients(signals);
  if (all.size() == 1) return {.samples = signals.col(all.front().column), .offsets = {{all.front().column, 0, 0}}};

  const detail::Registration registration(bandwidth_hz, mhz);
  const auto part = [&](const auto& transient, double ppm) {
    return registration.band(signals.col(transient.column), ppm, (band.high - band.low) / 2);
  };
  const auto energy = [&](double ppm) {
    return detail::median_of(all, [&](const auto& transient) { return part(transient, ppm).squaredNorm(); });
  };
  const double upfield = band.middle(), downfield = 2 * centre_ppm - upfield;
  const double up = energy(upfield), down = energy(downfield), noise = std::min(up, down);
  const bool is_water = energy(centre_ppm) > 1e4 * std::max(up, down);

  Average average{.samples = Signal::Zero(signals.rows()), .aligned = is_water || std::max(up, down) > 2.5 * noise};
  if (average.aligned) {
    const double ppm = is_water ? centre_ppm : up > down ? upfield : downfield;
    for (auto& transient : all) transient.band = part(transient, ppm);
    registration.align(all);
  }
  detail::Transients transients = all;
  if (average.aligned) {
    average.variation = detail::drop_outliers(transients, noise);
    average.size_spread = detail::size_spread(transients, noise);
  }
  average.used = std::ssize(transients);
  const double middle_hz = detail::median_of(transients, [](const auto& transient) { return transient.hz; });
  average.offsets.clear();
  for (const auto& [column, unused, hz, phase] : all) {
    const bool used = std::ranges::binary_search(transients, column, {}, &detail::Registration::Transient::column);
    average.offsets.push_back({column, hz - middle_hz, phase, used});
    if (used) average.samples += average.offsets.back().removed_from(signals, bandwidth_hz) / average.used;
  }
  const auto [lowest, highest] = std::ranges::minmax_element(transients, {}, &detail::Registration::Transient::hz);
  average.drift_hz = highest->hz - lowest->hz;
  return average;
}

MCDROP_DEFINITION double water_dominance(const Fid& fid) {
  const detail::Registration bands(fid.bandwidth_hz(), fid.mhz());
  // Opening the window more slowly still keeps the water's own tails out of the bands beside it.
  const Signal onset = 1 - lorentzian(0, 40, fid.samples.size(), fid.bandwidth_hz()).array();
  const Signal opened = fid.samples.array() * onset.array().square();
  const auto size = [&](double ppm) { return bands.band(opened, ppm).norm(); };
  return size(centre_ppm) / std::max(size(detail::upfield), size(detail::downfield));
}

}  // namespace mcdrop::mrs
