#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/signal/coverage.hpp"
#include "mcdrop/mrs/signal/names.hpp"
#include "mcdrop/mrs/signal/resample.hpp"

namespace mcdrop::mrs {

/// A basis on the grid, with no linewidth of its own: a column per metabolite, for 1 mM.
struct GridBasis {
  double mhz = 0;
  Eigen::MatrixXcd signals;
};

/// The bases that one model is trained on: the same metabolites, as the scanners that it covers may give them.
struct BasisSet {
  Grid grid{};
  Coverage coverage{};
  bool built_in = false;
  std::vector<std::string> names{};
  std::vector<GridBasis> variants{};
  Signal macromolecules{};  ///< The user's own, of unit area; empty if their basis has none.

  /// The variants at the field nearest to `mhz`.
  std::vector<GridBasis> nearest(double mhz) const {
    const auto distance = [mhz](const GridBasis& basis) { return std::abs(basis.mhz - mhz); };
    const double least = distance(*std::ranges::min_element(variants, {}, distance));
    std::vector<GridBasis> found = variants;
    std::erase_if(found, [&](const GridBasis& basis) { return distance(basis) > least; });
    return found;
  }

  Index size() const { return std::ssize(names); }
};

inline void validate(const BasisSet& bases) {
  if (bases.variants.empty()) fail<ArgumentError>("expected at least one basis");
  constexpr Index most = 100;
  if (bases.size() > most)
    fail<ArgumentError>("expected a basis of at most ", most, " metabolites, got ", bases.size());
  if (!index_of(bases.names, "Cr") && !index_of(bases.names, "PCr")) {
    fail<ArgumentError>("the basis has neither Cr nor PCr, so there would be no ratios to total creatine");
  }
}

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

/// A user's basis, which must state its echo time. If it names no sequence, it is taken as PRESS.
inline BasisSet basis_set(const Basis& basis) {
  const Grid grid;
  const Coverage coverage{basis.mhz(), basis.mhz(), required(basis.acquisition.te_ms, "basis's echo time"),
                          basis.acquisition.sequence.value_or(Localisation::press)};
  return {grid,
          coverage,
          false,
          detail::names_in(basis),
          {detail::on_grid(basis, grid)},
          detail::own_macromolecules(basis, grid)};
}

/// Simulated bases for an acquisition; at 3 T, for every vendor's field. Couplings evolve less under real pulses than
/// under ideal ones, so each field also has a variant with a shorter echo.
inline BasisSet built_in_basis_set(double mhz, double te_ms, Localisation sequence) {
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
