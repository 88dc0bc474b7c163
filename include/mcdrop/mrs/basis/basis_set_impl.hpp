#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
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
  GridBasis result{basis.mhz(), *basis.acquisition.te_ms, basis.acquisition.sequence.value_or(Localisation::press),
                   Eigen::MatrixXcd(grid.points, std::ssize(basis.metabolites))};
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

/// Adds the co-edited macromolecules to an edited basis, on the scale of GABA's area at 3 ppm in ON − OFF.
inline void add_coedited(GridBasis& basis, Index gaba, const Grid& grid) {
  const Signal difference = basis.signals.col(gaba).tail(grid.points) - basis.signals.col(gaba).head(grid.points);
  const Signal spectrum = grid.spectrum(difference.cwiseProduct(grid.signal({.gaussian = 5 * hz_at_3t})));
  const double protons = 2 * grid.step_ppm() * spectrum(Eigen::seq(grid.bin(3.3), grid.bin(2.7))).real().sum();
  basis.signals.conservativeResize(Eigen::NoChange, basis.signals.cols() + 1);
  basis.signals.rightCols(1) << Signal::Zero(grid.points),
      protons * (grid.signal(coedited_at_3) + grid.signal(coedited_at_09));
}

}  // namespace detail

MCDROP_DEFINITION BasisSet basis_set(const Basis& basis) {
  if (basis.acquisition.editing == Editing::gaba || !basis.acquisition.other_editing.empty())
    fail<ArgumentError>("the basis is of edited data, for which only the built-in one serves");
  const Grid grid;
  // In a narrower band the far end of the window holds aliases of the other lines, which bias the fit.
  const double least_hz = 2 * basis.mhz() * (centre_ppm - grid.fine_ppm().minCoeff());
  if (basis.bandwidth_hz() < least_hz) {
    fail<ArgumentError>("expected a basis with a bandwidth of at least ", std::ceil(least_hz),
                        " Hz, which reaches 0.2 ppm, got ", basis.bandwidth_hz(),
                        " Hz; simulate it with a wider one, or use the built-in basis");
  }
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
      set.variants.emplace_back(detail::on_grid(basis, set.grid)).te_ms = te_ms;
    }
  }
  return set;
}

MCDROP_DEFINITION GridBasis simulate_on_grid(BasisOptions options, std::span<const std::string_view> names) {
  const Grid grid;
  options.bandwidth_hz = grid.bandwidth_hz(options.mhz);
  options.points = grid.points;
  options.linewidth_hz = 0;
  std::vector conditions(options.editing ? 2 : 1, options);
  conditions[0].editing_ppm = 7.5;  // The pulses of OFF lie as far beyond the water as those of ON lie before it.
  GridBasis result{options.mhz, options.te_ms, options.sequence,
                   Eigen::MatrixXcd(conditions.size() * grid.points, names.size())};
  for (Index c = 0; c < std::ssize(conditions); ++c) {
    const Basis basis = simulate_basis(conditions[c], names);
    for (Index k = 0; k < result.signals.cols(); ++k)
      result.signals.col(k).segment(c * grid.points, grid.points) = basis.at(names[k]);
  }
  return result;
}

MCDROP_DEFINITION BasisSet built_in_basis_set(double mhz, const Range& te_ms) {
  using enum Localisation;
  if (!(te_ms.low < te_ms.high))
    fail<ArgumentError>("expected a rising range of echo times, got ", te_ms.low, " to ", te_ms.high);
  BasisSet set{.coverage = coverage_at_3t(te_ms.low, press),
               .built_in = true,
               .names = {metabolite_names.begin(), metabolite_names.end()}};
  std::array fields{123.25, 127.75};
  if (!set.coverage.covers(mhz, te_ms.low, press)) fields.fill(set.coverage.low_mhz = set.coverage.high_mhz = mhz);
  set.coverage.longest_te_ms = te_ms.high;
  // Each has its place in the range. The first, which aligns spectra, is a middling one.
  constexpr auto protocols = std::to_array<std::pair<Localisation, double>>({{press, 0.4},
                                                                             {press, 0},
                                                                             {press, 0.2},
                                                                             {press, 0.6},
                                                                             {press, 0.4},
                                                                             {press, 0.8},
                                                                             {press, 0.6},
                                                                             {press, 1},
                                                                             {slaser, 0.3},
                                                                             {slaser, 0.6},
                                                                             {slaser, 0.95},
                                                                             {steam, 0},
                                                                             {steam, 0.4},
                                                                             {steam, 0.9}});
  for (const auto& [sequence, place] : protocols) {
    const std::size_t n = set.variants.size();
    const auto ways = implementations(
        {.mhz = fields[n % 2], .te_ms = std::lerp(te_ms.low, te_ms.high, place), .sequence = sequence}, false);
    set.variants.push_back(simulate_on_grid(ways[n == 4 ? 3 : n % 3], metabolite_names));
  }
  return set;
}

MCDROP_DEFINITION void add_simulated(BasisSet& bases, std::span<const std::string_view> names,
                                     std::optional<double> first_echo_ms) {
  for (const std::string_view& name : names) {
    if (std::ranges::count(bases.names, find_optional(name), find_optional) > 0) continue;
    bases.names.emplace_back(name);
    for (GridBasis& basis : bases.variants) {
      const auto ways = implementations(
          {.mhz = basis.mhz, .te_ms = basis.te_ms, .sequence = basis.sequence, .first_echo_ms = first_echo_ms});
      basis.signals.conservativeResize(Eigen::NoChange, bases.size());
      basis.signals.rightCols(1) = simulate_on_grid(ways.front(), {&name, 1}).signals;
    }
  }
}

MCDROP_DEFINITION BasisSet protocol_basis_set(const Acquisition& protocol, std::span<const std::string_view> names) {
  using enum Localisation;
  const double mhz = protocol.mhz.value(), te_ms = protocol.te_ms.value();
  BasisSet set{.coverage = {mhz, mhz, te_ms, protocol.sequence.value_or(press)},
               .built_in = true,
               .names = {names.begin(), names.end()}};
  const bool edited = protocol.editing == Editing::gaba;
  const auto add = [&](Localisation sequence, std::size_t most) {
    const BasisOptions stated{.mhz = mhz,
                              .te_ms = te_ms,
                              .sequence = sequence,
                              .first_echo_ms = protocol.first_echo_ms,
                              .mixing_ms = protocol.mixing_ms.value_or(0)};
    const auto ways = edited ? edited_implementations(stated) : implementations(stated, protocol.mixing_ms.has_value());
    for (std::size_t n = 0; n < std::min(most, ways.size()); ++n) {
      // Ideal refocusing pulses get less weight, since no scanner has them.
      const bool unreal = sequence != steam && ways[n].refocusing.shape == Pulse::Shape::ideal;
      set.variants.emplace_back(simulate_on_grid(ways[n], names)).share = unreal ? 0.35 : 1;
    }
  };
  add(set.coverage.sequence, 6);
  if (edited) {
    set.names.emplace_back(coedited_name);
    for (GridBasis& basis : set.variants) detail::add_coedited(basis, index_of(names, "GABA").value(), set.grid);
  } else if (!protocol.sequence) {
    for (const Localisation other : {steam, slaser, laser, special}) add(other, other == steam ? 2 : 1);
  }
  return set;
}

}  // namespace mcdrop::mrs
