#pragma once

// Lee and Kim's experiment in vivo: with no truth to hand, a good spectrum stands in for it, and is made worse.

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/mrs/evaluate/scores.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/signal/quality.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mcdrop/mrs/simulate/artefacts.hpp"

namespace mcdrop::mrs {

inline constexpr Index degradation_steps = 10;

/// The results of a spectrum as it is, and after each step.
using Degraded = std::vector<Quantification>;

/// How far each step moved the estimates from the first, and how far it said that they might be off.
struct Changes {
  std::vector<std::string> names;
  /// A column per quantity, and a row for each step of one spectrum after another. The first three are in percent.
  Eigen::MatrixXd size{}, uncertainty{}, half_width{}, held{};
  Agreement by_uncertainty{}, by_interval{};  ///< The bins are the steps.
};

/// The mean over the spectra of column `k` of a matrix of `Changes`.
inline Eigen::VectorXd by_step(const Eigen::MatrixXd& values, Index k) {
  return values.col(k).reshaped(degradation_steps, Eigen::AutoSize).rowwise().mean();
}

/// The paper's r for quantity `k`: that of the mean change with the mean %uncertainty, over the steps.
inline double step_correlation(const Changes& changes, Index k) {
  return correlation(by_step(changes.uncertainty, k), by_step(changes.size, k));
}

/// Each step widens the lines by a Lorentzian 1 Hz at 3 T, and adds as much noise; the last has four times the first
/// noise. Broadening damps the noise that was there, so the added noise grows with time, and their sum is white.
inline Fid degraded(Fid spectrum, Index step, Random random) {
  const Grid grid;
  const double span_ppm = spectrum.bandwidth_hz() / spectrum.mhz();
  const double noise = noise_sd(resample(spectrum, grid), grid, recorded_points(spectrum, grid)) *
                       std::sqrt(grid.span_ppm * span_ppm / grid.points);
  const double growth = 1 + 3.0 * step / degradation_steps;
  const Signal decay = lorentzian(0, step * hz_at_3t, recorded_points(spectrum.samples), span_ppm);
  for (Index n = 0; n < decay.size(); ++n) {
    const double added = noise * std::sqrt(growth * growth - std::norm(decay[n]));
    spectrum.samples[n] = spectrum.samples[n] * decay[n] + complex_normal(added, random);
  }
  return spectrum;
}

/// Quantifies a spectrum as it is, and after each step. It throws if the spectrum is a misfit to start with.
inline Degraded quantify_degraded(const Model& model, const Fid& spectrum, const QuantifyOptions& options = {}) {
  Degraded results{quantify(model, spectrum, options)};
  if (!results[0].misfit.empty()) fail<ArgumentError>("a misfit cannot stand in for the truth. ", results[0].misfit);
  const Random random = Random(options.seed).fork(std::bit_cast<std::uint64_t>(spectrum.samples.norm()));
  for (Index step = 1; step <= degradation_steps; ++step) {
    results.push_back(quantify(model, degraded(spectrum, step, random.fork(step)), options));
  }
  return results;
}

/// The network's own results for each of the subjects, made worse `draws` times with other noise.
inline std::vector<Degraded> quantify_degraded(const Model& model, const std::vector<Measurement>& subjects,
                                               Index draws, std::uint64_t seed) {
  std::vector<Degraded> series(subjects.size() * draws);
  side_by_side(std::ssize(series), [&](Index i) {
    const Measurement& scans = subjects[i / draws];
    series[i] = quantify_degraded(model, scans.spectrum,
                                  {.water = scans.water, .seed = seed + i % draws, .estimator = Estimator::published});
  });
  return series;
}

inline Changes changes_in(const std::vector<Degraded>& series) {
  const Quantification& first = series.at(0).at(0);
  Changes changes{};
  Index metabolites = 0;
  for (Index k = 0; k < std::ssize(first.estimates); ++k) {
    if (std::isnan(first.estimates[k].uncertainty_percent)) continue;  // The network does not know it.
    changes.names.push_back(first.estimates[k].name);
    metabolites += k < first.curves.shares.cols() ? 1 : 0;
  }
  changes.size = changes.uncertainty = changes.half_width = changes.held =
      Eigen::MatrixXd::Zero(std::ssize(series) * degradation_steps, std::ssize(changes.names));
  for (Index row = 0; row < changes.size.rows(); ++row) {
    const Degraded& steps = series[row / degradation_steps];
    for (Index k = 0; k < changes.size.cols(); ++k) {
      const double before = steps.at(0).at(changes.names[k]).concentration;
      const Estimate& now = steps.at(1 + row % degradation_steps).at(changes.names[k]);
      changes.size(row, k) = 100 * std::abs(now.concentration / before - 1);
      changes.uncertainty(row, k) = now.uncertainty_percent;
      changes.half_width(row, k) = 50 * (now.high95 - now.low95) / now.concentration;
      changes.held(row, k) = is_within(before, now.low95, now.high95) ? 1 : 0;
    }
  }
  const auto agreement_with = [&](const Eigen::MatrixXd& stated) {
    Agreement mean;
    for (Index k = 0; k < metabolites; ++k) {
      mean.per_spectrum += correlation(stated.col(k), changes.size.col(k)) / metabolites;
      mean.binned += correlation(by_step(stated, k), by_step(changes.size, k)) / metabolites;
    }
    return mean;
  };
  changes.by_uncertainty = agreement_with(changes.uncertainty);
  changes.by_interval = agreement_with(changes.half_width);
  return changes;
}

}  // namespace mcdrop::mrs
