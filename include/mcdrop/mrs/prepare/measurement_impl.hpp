#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/prepare/coils.hpp"
#include "mcdrop/mrs/prepare/eddy_currents.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/prepare/registration.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

namespace detail {

/// `whose` is "spectrum" or "water scan".
inline Fid one_signal(const Recording& recording, const Signal& weights, std::string_view whose, Measurement& log) {
  Fid fid{{}, recording.acquisition};
  Average average = average_transients(combine_coils(recording, weights), fid.bandwidth_hz(), fid.mhz());
  const Index count = recording.transients();
  if (average.variation > (recording.unlabelled ? 0.05 : 0.35)) {
    fail<ArgumentError>("the ", count, " signals of the ", whose, " differ by ", std::lround(100 * average.variation),
                        " % beyond their noise, so they are not transients to average: is this multi-voxel data, ",
                        "edited data or a series? Save one spectrum to a file");
  }
  if (average.used < count) {
    log.notes.push_back(text("Left out ", count - average.used, " of the ", count, " transients of the ", whose,
                             ": they are empty or unlike the rest."));
  }
  if (average.aligned) {
    log.transients_aligned = true;
    log.steps.push_back(text("Aligned and averaged ", average.used, " transients of the ", whose, ", which lay within ",
                             std::ceil(10 * average.drift_hz) / 10, " Hz."));
  } else if (average.used > 1) {
    log.notes.push_back(text("The ", average.used, " transients of the ", whose,
                             " are too noisy to be aligned, so they were averaged as they are."));
  }
  fid.samples = std::move(average.samples);
  if (count > 1 || fid.acquisition.averages)
    fid.acquisition.averages = fid.acquisition.averages.value_or(1) * average.used;
  return fid;
}

/// How sharp the metabolites' lines become under the water scan's phase, and under its conjugate, relative to no
/// correction. The water's mean frequency is first taken out of both scans, so an offset that they share changes
/// nothing.
inline std::pair<double, double> sharpening_by(const Fid& water, const Fid& spectrum) {
  if (std::abs(water.bandwidth_hz() / spectrum.bandwidth_hz() - 1) > 1e-3) return {1, 1};
  const Index points = std::min(water.samples.size(), spectrum.samples.size());
  const double step = std::arg(water.samples.head(points - 1).dot(water.samples.segment(1, points - 1)));
  const Signal centring = lorentzian(-step, 0, points, 2 * std::numbers::pi);
  const Signal reference = water.samples.head(points).cwiseProduct(centring);
  const Signal centred = spectrum.samples.head(points).cwiseProduct(centring);
  const Registration bands(spectrum.bandwidth_hz(), spectrum.mhz());
  const double up = bands.band(centred, upfield).norm(), down = bands.band(centred, downfield).norm();
  if (std::max(up, down) < 3 * std::min(up, down))
    return {1, 1};  // One band is noise alone, and the other hardly more.
  const auto sharpness = [&](const Signal& fid) {
    Signal lines = bands.band(fid, upfield) + bands.band(fid, downfield);
    lines.conservativeResizeLike(Signal::Zero(2 * lines.size()));  // Then it does not matter where the bins fall.
    const Eigen::ArrayXd power = fft(lines).cwiseAbs2();
    return power.square().sum() / std::pow(power.sum(), 2);
  };
  const double plain = sharpness(centred);
  return {sharpness(correct_eddy_currents(centred, reference)) / plain,
          sharpness(correct_eddy_currents(centred, reference.conjugate())) / plain};
}

}  // namespace detail

MCDROP_DEFINITION Measurement combine(const Recording& spectrum, const std::optional<Recording>& water) {
  if (water && water->coils != spectrum.coils) {
    fail<ArgumentError>("the spectrum has ", spectrum.coils, " separate coils and its water scan ", water->coils,
                        ", so they have no common scale; export both with their coils, or both combined");
  }
  Measurement result;
  if (!spectrum.acquisition.voxel_doubt.empty())
    result.notes.push_back("The voxel's place is in doubt: " + spectrum.acquisition.voxel_doubt + '.');
  Signal weights = Signal::Ones(1);
  if (spectrum.coils > 1) {
    result.coils_combined = true;
    weights = coil_weights(spectrum, water ? *water : spectrum);
    result.steps.push_back(text("Combined ", spectrum.coils, " coils", water ? ", weighted by the water scan." : "."));
  }
  result.spectrum = detail::one_signal(spectrum, weights, "spectrum", result);
  if (!water) return result;
  result.water = detail::one_signal(*water, weights, "water scan", result);

  // A water scan of the opposite sign convention doubles the eddy currents, and its conjugate removes them. Both must
  // show, since noise, or a correction that the scanner has made, can move either figure alone.
  const auto [as_read, conjugated] = detail::sharpening_by(*result.water, result.spectrum);
  if (as_read > 1.01) result.spectrum.acquisition.eddy_corrected = false;
  if (conjugated > 1.01 && as_read < 0.97) {
    result.spectrum.acquisition.eddy_corrected = false;
    result.water->samples = result.water->samples.conjugate();
    result.notes.emplace_back(
        "The water scan and the spectrum had opposite sign conventions, so the water was conjugated.");
  }
  return result;
}

}  // namespace mcdrop::mrs
