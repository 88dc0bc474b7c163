#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mrs/basis/density_matrix.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Takes freshly excited protons to the top of the echo, and returns the share of their signal that the sequence keeps.
inline double run_sequence(DensityMatrix& rho, const BasisOptions& options) {
  const double te = options.te_ms / 1000;
  const auto spin_echo = [&rho](double seconds) {
    rho.evolve(seconds / 2);
    rho.refocus();
    rho.evolve(seconds / 2);
  };
  switch (options.sequence) {
    case Localisation::press: {
      const double first = std::min(options.first_echo_ms / 1000, te / 2);
      spin_echo(first);
      spin_echo(te - first);
      return 1;
    }
    case Localisation::special:
      spin_echo(te);
      return 1;
    case Localisation::laser:
      for (int pulse = 0; pulse < 6; ++pulse) spin_echo(te / 6);
      return 1;
    case Localisation::slaser:
      for (int pulse = 0; pulse < 4; ++pulse) spin_echo(te / 4);
      return 1;
    case Localisation::steam:
      rho.refocus();  // The stimulated echo comes from F⁺, by the coherence orders +1, 0, −1.
      rho.evolve(te / 2);
      rho.excite(0);
      rho.evolve(options.mixing_ms / 1000);
      rho.excite(-1);
      rho.evolve(te / 2);
      return 0.5;
  }
  fail<ArgumentError>("basis: unknown sequence ", static_cast<int>(options.sequence));
}

/// The protons' offsets in Hz, once for each state of the heteronuclei: one in state m moves a proton by m J.
inline std::vector<Eigen::VectorXd> proton_offsets(const SpinSystem& system, double mhz) {
  const auto as_vector = [](const std::vector<double>& v) { return Eigen::VectorXd::Map(v.data(), std::ssize(v)); };
  std::vector<Eigen::VectorXd> offsets{
      as_vector(system.shifts_ppm).unaryExpr([mhz](double ppm) { return to_hz(ppm, mhz); })};
  for (const auto& [spin, couplings_hz] : system.heteronuclei) {
    std::vector<Eigen::VectorXd> split;
    for (const Eigen::VectorXd& hz : offsets) {
      for (int level = 0; level <= 2 * spin; ++level) split.emplace_back(hz + (level - spin) * as_vector(couplings_hz));
    }
    offsets = std::move(split);
  }
  return offsets;
}

}  // namespace detail

MCDROP_DEFINITION Signal simulate_molecule(const Molecule& molecule, const BasisOptions& options) {
  Signal signal = Signal::Zero(options.points);
  for (const SpinSystem& system : molecule.systems) {
    const auto states = detail::proton_offsets(system, options.mhz);
    for (const Eigen::VectorXd& offsets_hz : states) {
      DensityMatrix rho(offsets_hz, system.couplings);
      const double kept = detail::run_sequence(rho, options);  // Water loses as much, so the scale leaves it out.
      const double weight = system.weight / kept / static_cast<double>(states.size());
      for (const auto& [hz, amplitude] : rho.transitions()) {
        signal += weight * amplitude * lorentzian(hz, options.linewidth_hz, options.points, options.bandwidth_hz);
      }
    }
  }
  return signal;
}

MCDROP_DEFINITION Basis simulate_basis(const BasisOptions& options) {
  validate(options.acquisition());
  if (options.points < 1) fail<ArgumentError>("basis: expected at least one point, got ", options.points);
  for (const double value : {options.linewidth_hz, options.first_echo_ms, options.mixing_ms}) {
    if (!is_within(value, 0, 1000)) {
      fail<ArgumentError>("basis: expected a linewidth, first echo and mixing time from 0 to 1000, got ", value);
    }
  }
  Basis basis{options.acquisition(), options.linewidth_hz};
  for (const Molecule& molecule : brain_molecules()) {
    basis.metabolites.push_back({std::string(molecule.name), simulate_molecule(molecule, options)});
  }
  return basis;
}

}  // namespace mcdrop::mrs
