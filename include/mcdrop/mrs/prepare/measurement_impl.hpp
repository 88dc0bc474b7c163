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
#include "mcdrop/mrs/prepare/conditions.hpp"
#include "mcdrop/mrs/prepare/eddy_currents.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/prepare/registration.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Throws unless the `count` signals of `average` are repeats, and says what became of them. `whose` is "spectrum",
/// say.
inline void report(const Average& average, Index count, bool unlabelled, std::string_view whose, Measurement& log) {
  if (average.variation > (unlabelled ? 0.05 : 0.35)) {
    fail<ArgumentError>("the ", count, " signals of the ", whose, " differ by ", std::lround(100 * average.variation),
                        " % beyond their noise, so they are not transients to average: is this multi-voxel data, ",
                        "edited data, or a diffusion or functional series? Save one spectrum to a file");
  }
  if (average.size_spread > 0.22) {
    fail<ArgumentError>("the ", count, " signals of the ", whose, " differ in size by ",
                        std::lround(100 * average.size_spread),
                        " % beyond their noise, as in a diffusion or functional series, so they are not transients to "
                        "average. Save those of one condition to a file");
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
}

/// Gives `fid` the means of OFF and ON, and returns how many transients they hold, if the series is MEGA-PRESS.
inline std::optional<Index> average_conditions(const Recording& recording, const Eigen::MatrixXcd& signals,
                                               const Average& all, Fid& fid, Measurement& log) {
  Acquisition& scan = fid.acquisition;
  if (scan.editing == Editing::none ||
      (!scan.editing && (all.used < 2 || scan.te_ms.value_or(HUGE_VAL) < least_edited_te_ms)))
    return std::nullopt;
  if (all.used < 2) {
    fail<ArgumentError>(
        "this is edited data, but holds one signal; give a file with both ON and OFF, or two files whose names differ "
        "only by on and off. If it is OFF alone, give the editing as none");
  }
  const EditedSeries series(signals, all, fid.bandwidth_hz(), fid.mhz());
  if (!scan.editing_given && saturates_water_in_turns(signals, fid.bandwidth_hz(), fid.mhz())) {
    fail<ArgumentError>(
        "its residual water comes and goes in turns, as in HERMES or in data edited for glutathione; only "
        "MEGA-PRESS for GABA can be quantified. If it is neither, give the editing as gaba or none");
  }
  const auto on = series.split();
  if (!on && !scan.editing) return std::nullopt;
  if (!on) {
    fail<ArgumentError>("this is edited data, but no half of its ", all.used,
                        " transients lacks NAA, as ON does in "
                        "MEGA-PRESS for GABA: is another compound edited? If none is, give the editing as none");
  }
  // The first alignment also saw what the editing changes. This one does not, so it lays ON on OFF too.
  Average fine = average_transients(series.aligned(), fid.bandwidth_hz(), fid.mhz(), unedited_band);
  fid.samples = fid.on = Signal::Zero(signals.rows());
  for (const Offset& offset : fine.offsets) {
    if (!offset.used) continue;
    const Offset& first = all.offsets[offset.column];
    log.drift.push_back({first.column, first.hz + offset.hz, (*on)[offset.column]});
    (log.drift.back().on ? fid.on : fid.samples) += offset.removed_from(series.aligned(), fid.bandwidth_hz());
  }
  const auto [low, high] = std::ranges::minmax(log.drift, {}, &Drift::hz);
  fine.drift_hz = high.hz - low.hz;
  fine.aligned |= all.aligned;
  report(fine, recording.transients(), false, "spectrum", log);
  const Index count_on = std::ranges::count(log.drift, true, &Drift::on), count_off = fine.used - count_on;
  if (std::min(count_on, count_off) < 0.3 * fine.used)
    fail<ArgumentError>("only ", count_on, " transients of ON and ", count_off,
                        " of OFF are alike in creatine and choline");
  fid.on /= count_on;
  fid.samples /= count_off;
  log.steps.push_back(text("By their NAA line, ", count_on, " are ON and ", count_off, " OFF."));
  scan.editing = Editing::gaba;
  if (!scan.sequence) scan.sequence = Localisation::press;
  return fine.used;
}

inline Fid one_signal(const Recording& recording, const Signal& weights, bool is_water, Measurement& log) {
  Fid fid{{}, recording.acquisition};
  const Eigen::MatrixXcd signals = combine_coils(recording, weights);
  Average average = average_transients(signals, fid.bandwidth_hz(), fid.mhz());
  const auto edited = is_water ? std::nullopt : average_conditions(recording, signals, average, fid, log);
  if (!edited) {
    report(average, recording.transients(), recording.unlabelled, is_water ? "water scan" : "spectrum", log);
    fid.samples = std::move(average.samples);
  }
  if (recording.transients() > 1 || fid.acquisition.averages)
    fid.acquisition.averages = fid.acquisition.averages.value_or(1) * edited.value_or(average.used);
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
  result.spectrum = detail::one_signal(spectrum, weights, false, result);
  if (!water) return result;
  result.water = detail::one_signal(*water, weights, true, result);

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
