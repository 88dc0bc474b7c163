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
    log.steps.push_back(text("Aligned and averaged ", average.used, " transients of the ", whose, ", which lay within ",
                             std::ceil(10 * average.drift_hz) / 10, " Hz."));
  } else if (average.used > 1) {
    log.notes.push_back(text("The ", average.used, " transients of the ", whose,
                             " are too noisy to be aligned, so they were averaged as they are."));
  }
  fid.samples = std::move(average.samples);
  return fid;
}

/// Whether the water scan has the opposite sign convention, so that it would double the spectrum's eddy currents and
/// not remove them. Its one line cannot tell, but the metabolites' lines come out sharper under the right convention.
inline bool is_mirrored_against(const Fid& water, const Fid& spectrum) {
  if (std::abs(water.bandwidth_hz() / spectrum.bandwidth_hz() - 1) > 1e-3) return false;
  const Index points = std::min(water.samples.size(), spectrum.samples.size());
  const Registration bands(spectrum.bandwidth_hz(), spectrum.mhz());
  const auto sharpness = [&](const Signal& reference) {
    const Signal corrected = correct_eddy_currents(spectrum.samples.head(points), reference);
    const Eigen::ArrayXd power = fft(bands.band(corrected, upfield) + bands.band(corrected, downfield)).cwiseAbs2();
    return power.square().sum() / std::pow(power.sum(), 2);
  };
  return sharpness(water.samples.head(points).conjugate()) > 1.02 * sharpness(water.samples.head(points));
}

}  // namespace detail

MCDROP_DEFINITION Measurement combine(const Recording& spectrum, const std::optional<Recording>& water) {
  if (water && water->coils != spectrum.coils) {
    fail<ArgumentError>("the spectrum has ", spectrum.coils, " separate coils and its water scan ", water->coils,
                        ", so they have no common scale; export both with their coils, or both combined");
  }
  Measurement result;
  Signal weights = Signal::Ones(1);
  if (spectrum.coils > 1) {
    weights = coil_weights(spectrum, water ? *water : spectrum);
    result.steps.push_back(text("Combined ", spectrum.coils, " coils", water ? ", weighted by the water scan." : "."));
  }
  result.spectrum = detail::one_signal(spectrum, weights, "spectrum", result);
  if (!water) return result;
  result.water = detail::one_signal(*water, weights, "water scan", result);
  if (detail::is_mirrored_against(*result.water, result.spectrum)) {
    result.water->samples = result.water->samples.conjugate();
    result.notes.emplace_back(
        "The water scan and the spectrum had opposite sign conventions, so the water was conjugated.");
  }
  return result;
}

}  // namespace mcdrop::mrs
