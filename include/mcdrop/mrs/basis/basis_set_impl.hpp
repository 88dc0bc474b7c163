#pragma once

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/signal/resample.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::vector<std::string> names_in(const Basis& basis) {
  std::vector<std::string> names;
  names.reserve(basis.metabolites.size());
  for (const BasisSignal& signal : basis.metabolites) names.push_back(signal.name);
  return names;
}

inline GridBasis on_grid(const Basis& basis, const Grid& grid) {
  // No simulated line is narrower than what is undone here, so a measured basis's noise is not amplified.
  const Signal sharpen = grid.signal({.lorentzian = -std::min(basis.linewidth_hz / basis.mhz(), 2.5 * hz_at_3t)});
  GridBasis result{basis.mhz(), Eigen::MatrixXcd(grid.points, std::ssize(basis.metabolites))};
  for (Index k = 0; k < result.signals.cols(); ++k) {
    result.signals.col(k) = resample({basis.metabolites[k].samples, basis.acquisition}, grid).cwiseProduct(sharpen);
  }
  return result;
}

/// A whole measured macromolecule spectrum. Single lines such as MM09 are passed over: the built-in family has them.
inline Signal own_macromolecules(const Basis& basis, const Grid& grid) {
  for (const auto& [name, samples] : basis.macromolecules) {
    const Signal fid = resample({samples, basis.acquisition}, grid);
    const Eigen::VectorXd spectrum = grid.absorption(fid);
    const double low_half = spectrum.tail(grid.window_points).sum(),
                 high_half = spectrum.head(grid.window_points).sum();
    const bool whole = !name.starts_with("Lip") && std::min(low_half, high_half) > 0.25 * (low_half + high_half);
    if (whole) return fid / ((low_half + high_half) * grid.step_ppm());
  }
  return {};
}

}  // namespace detail

MCDROP_DEFINITION BasisSet basis_set(const Basis& basis) {
  const Grid grid;
  const Coverage coverage{basis.mhz(), basis.mhz(), required(basis.acquisition, &Acquisition::te_ms, "basis's "),
                          basis.acquisition.sequence.value_or(Localisation::press)};
  return {grid,
          coverage,
          false,
          detail::names_in(basis),
          {detail::on_grid(basis, grid)},
          detail::own_macromolecules(basis, grid)};
}

MCDROP_DEFINITION BasisSet built_in_basis_set(double mhz, double te_ms, Localisation sequence) {
  constexpr double pulses_ms = 3;
  BasisSet set{.coverage = coverage_at_3t(te_ms, sequence), .built_in = true};
  std::vector fields{123.25, 127.75};
  if (!set.coverage.covers(mhz, te_ms, sequence)) {
    set.coverage.low_mhz = set.coverage.high_mhz = mhz;
    fields = {mhz};
  }
  for (const double echo_ms : {te_ms, te_ms - std::min(pulses_ms, 0.1 * te_ms)}) {
    for (const double field : fields) {
      const Basis basis = simulate_basis({.mhz = field,
                                          .te_ms = echo_ms,
                                          .sequence = sequence,
                                          .bandwidth_hz = set.grid.bandwidth_hz(field),
                                          .points = set.grid.points,
                                          .linewidth_hz = 0});
      set.names = detail::names_in(basis);
      set.variants.push_back(detail::on_grid(basis, set.grid));
    }
  }
  return set;
}

}  // namespace mcdrop::mrs
