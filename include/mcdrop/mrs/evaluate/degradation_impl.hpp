#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "mcdrop/mrs/evaluate/degradation.hpp"
#include "mcdrop/mrs/signal/quality.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mcdrop/mrs/simulate/artefacts.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION Fid degraded(Fid spectrum, Index step, Random random) {
  const Grid grid;
  const double span_ppm = spectrum.bandwidth_hz() / spectrum.mhz();
  const double noise = noise_sd(resample(spectrum, grid), grid, recorded_points(spectrum, grid)) *
                       std::sqrt(grid.span_ppm * span_ppm / grid.points);
  const double growth = std::pow(4, 1.0 * step / degradation_steps);
  const Signal decay = lorentzian(0, step * hz_at_3t, recorded_points(spectrum.samples), span_ppm);
  for (Index n = 0; n < decay.size(); ++n) {
    const double added = noise * std::sqrt(growth * growth - std::norm(decay[n]));
    spectrum.samples[n] = spectrum.samples[n] * decay[n] + complex_normal(added, random);
  }
  return spectrum;
}

MCDROP_DEFINITION Degraded quantify_degraded(const Model& model, const Fid& spectrum, const QuantifyOptions& options) {
  Degraded results{quantify(model, spectrum, options)};
  if (!results[0].misfit.empty()) fail<ArgumentError>("a misfit cannot stand in for the truth. ", results[0].misfit);
  const Random random = Random(options.seed).fork(std::bit_cast<std::uint64_t>(spectrum.samples.norm()));
  for (Index step = 1; step <= degradation_steps; ++step) {
    results.push_back(quantify(model, degraded(spectrum, step, random.fork(step)), options));
  }
  return results;
}

MCDROP_DEFINITION Changes changes_in(const std::vector<Degraded>& series) {
  const Quantification& first = series.at(0).at(0);
  Changes changes{};
  for (const Estimate& estimate : first.estimates) changes.names.push_back(estimate.name);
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
  const auto agreement_with = [&, metabolites = first.curves.shares.cols()](const Eigen::MatrixXd& stated) {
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
