#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/mrs/basis/density_matrix.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The refocusing pulses that select one axis of the voxel.
struct Slice {
  Pulse pulse;
  std::vector<double> echoes_ms;  ///< The length of the spin echo round each pulse.
};

inline std::vector<Slice> slices_of(const BasisOptions& options) {
  using enum Localisation;
  const int axes = options.sequence == special ? 1 : options.sequence == laser ? 3 : 2;
  const int per_axis = options.sequence == slaser || options.sequence == laser ? 2 : 1, echoes = axes * per_axis;
  const double even = options.te_ms / echoes;
  const double early = options.sequence == press ? options.first_echo_ms.value_or(std::min(12.0, even))
                                                 : std::min(options.first_echo_ms.value_or(even), even);
  const double late = options.te_ms - (echoes - 1) * early;
  Pulse pulse = options.refocusing;
  if (const double room = 0.85 * std::min(early, late); pulse.ms > room) {
    pulse.bandwidth_hz *= pulse.ms / room;
    pulse.ms = room;
  }
  std::vector slices(axes, Slice{pulse, std::vector(per_axis, early)});
  slices.back().echoes_ms.back() = late;
  return slices;
}

/// Places across a slice, as the offsets that its gradient adds there. Each proton's slice lies where its chemical
/// shift puts it, so at the voxel's edges a pulse reaches a proton and misses its partners.
inline std::vector<double> places_across(const Pulse& pulse, const Eigen::VectorXd& offsets_hz) {
  // Protons beyond the water are not observed. Glucose, whose seven would take longer than all else together, is weak,
  // and is simulated only in the middle of the slice.
  const double high = offsets_hz.maxCoeff(), low = std::max(offsets_hz.minCoeff(), std::min(high, 0.0));
  if (pulse.shape == Pulse::Shape::ideal || offsets_hz.size() > 6) return {-(low + high) / 2};
  const double step = pulse.bandwidth_hz / 8;
  const long reach = std::lround((0.65 * pulse.bandwidth_hz + (high - low) / 2) / step);
  std::vector<double> places;
  for (long n = -reach; n <= reach; ++n) places.push_back(n * step - (low + high) / 2);
  return places;
}

/// The lines at the top of the echo, summed over `places`.
inline std::vector<Transition> run_sequence(const CoupledProtons& protons, const BasisOptions& options,
                                            const std::vector<double>& places) {
  if (options.sequence == Localisation::steam) {  // The stimulated echo passes through the orders +1, 0 and −1.
    const Eigen::MatrixXcd u = protons.propagator({.degrees = 90}, 0);
    const Coherence stored = protons.pulsed(protons.evolved(protons.excited(1), options.te_ms / 2000), u, 0);
    const Coherence recalled = protons.pulsed(protons.evolved(stored, options.mixing_ms / 1000), u, -1);
    return protons.transitions(protons.evolved(recalled, options.te_ms / 2000));
  }
  const std::vector<Slice> slices = slices_of(options);
  std::vector<Eigen::MatrixXcd> propagators;
  propagators.reserve(places.size());
  for (const double hz : places) propagators.push_back(protons.propagator(slices[0].pulse, hz));
  Coherence state = protons.excited(options.sequence == Localisation::special ? 1 : -1);
  for (const auto& [pulse, echoes_ms] : slices) {  // The axes are independent, so each is summed over in turn.
    Coherence sum{0, 0 * state.rho};
    for (const Eigen::MatrixXcd& u : propagators) {
      Coherence here = state;
      for (const double echo_ms : echoes_ms) {
        const double wait = (echo_ms - pulse.ms) / 2000;
        here = protons.evolved(protons.pulsed(protons.evolved(here, wait), u, -here.order), wait);
      }
      sum.order = here.order;
      sum.rho += here.rho;
    }
    state = std::move(sum);
  }
  return protons.transitions(state);
}

inline void add_lines(const std::vector<Transition>& lines, Complex weight, const BasisOptions& options,
                      Signal& signal) {
  Signal values(lines.size()), steps(lines.size());
  for (Index k = 0; k < values.size(); ++k) {
    values[k] = weight * lines[k].amplitude;
    steps[k] = std::exp(std::numbers::pi * Complex(-options.linewidth_hz, 2 * lines[k].hz) / options.bandwidth_hz);
  }
  for (Complex& sample : signal) {
    sample += values.sum();
    values.array() *= steps.array();
  }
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
  const Pulse pulse = options.sequence == Localisation::steam ? Pulse{} : detail::slices_of(options)[0].pulse;
  Signal signal = Signal::Zero(options.points);
  for (const SpinSystem& system : molecule.systems) {
    const auto states = detail::proton_offsets(system, options.mhz);
    const std::vector<double> places = detail::places_across(pulse, states[0]);
    // Water loses as much to the sequence as any lone proton, so the scale leaves that loss out.
    const Eigen::VectorXd middle = Eigen::VectorXd::Constant(1, -places[places.size() / 2]);
    const Complex kept = detail::run_sequence({middle, {}}, options, places).at(0).amplitude;
    for (const Eigen::VectorXd& offsets_hz : states) {
      detail::add_lines(detail::run_sequence({offsets_hz, system.couplings}, options, places),
                        system.weight / static_cast<double>(states.size()) / kept, options, signal);
    }
  }
  return signal;
}

MCDROP_DEFINITION Basis simulate_basis(const BasisOptions& options, std::span<const std::string_view> names) {
  validate(options.acquisition());
  if (options.points < 1) fail<ArgumentError>("basis: expected at least one point, got ", options.points);
  for (const double value : {options.linewidth_hz, options.first_echo_ms.value_or(0), options.mixing_ms}) {
    if (!is_within(value, 0, 1000)) {
      fail<ArgumentError>("basis: expected a linewidth, first echo and mixing time from 0 to 1000, got ", value);
    }
  }
  if (const Pulse& pulse = options.refocusing;
      pulse.shape != Pulse::Shape::ideal &&
      !(is_within(pulse.ms, 0.1, 100) && is_within(pulse.bandwidth_hz, 100, 1e5) &&
        options.first_echo_ms.value_or(1) >= 1)) {
    fail<ArgumentError>(
        "basis: expected a shaped pulse of 0.1 to 100 ms and 100 Hz to 100 kHz, in an echo of at least 1 ms");
  }
  if (options.sequence == Localisation::press && options.first_echo_ms > options.te_ms - 1) {
    fail<ArgumentError>("expected a first echo that is shorter than the echo time of ", options.te_ms, " ms, got ",
                        *options.first_echo_ms, " ms");
  }
  Basis basis{options.acquisition(), options.linewidth_hz};
  std::vector<const Molecule*> molecules;
  for (const Molecule& molecule : brain_molecules()) {
    if (index_of(names, molecule.name)) molecules.push_back(&molecule);
  }
  for (const auto& [title, molecule] : optional_compounds()) {
    if (index_of(names, molecule.name)) molecules.push_back(&molecule);
  }
  basis.metabolites.resize(molecules.size());
  side_by_side(std::ssize(molecules), [&](Index k) {
    basis.metabolites[k] = {std::string(molecules[k]->name), simulate_molecule(*molecules[k], options)};
  });
  return basis;
}

MCDROP_DEFINITION std::vector<BasisOptions> implementations(BasisOptions options, bool mixing_time_known) {
  using enum Pulse::Shape;
  std::vector<BasisOptions> all;
  const std::optional<double> stated_first = options.first_echo_ms;
  const auto add = [&](const Pulse& pulse, std::optional<double> usual_first) {
    options.refocusing = pulse;
    if (usual_first && options.sequence == Localisation::press) usual_first = std::min(*usual_first, options.te_ms / 2);
    options.first_echo_ms = stated_first ? stated_first : usual_first;
    all.push_back(options);
  };
  // A sinc refocuses about three quarters of its nominal bandwidth, so these cover the vendors' 1.1 to 1.4 kHz.
  // Ideal pulses stand for the shortest ones, and for spectra that were simulated with them.
  switch (options.sequence) {
    case Localisation::press:
    case Localisation::special:
      add({sinc, 6, 1500}, 14);
      add({sinc, 7.5, 1300}, 16);
      add({sinc, 5.5, 1400}, 11.5);
      add({}, 12);
      // Long echoes leave room to choose TE1.
      if (options.te_ms > 60 && !stated_first) add({sinc, 6, 1400}, 0.33 * options.te_ms);
      break;
    case Localisation::slaser:
    case Localisation::laser:
      add({adiabatic, 4.5, 8000}, {});
      add({adiabatic, 3.5, 6000}, 6);
      add({}, {});
      break;
    case Localisation::steam: {
      // Zero-quantum coherences turn during the mixing time, so even the pulses' own length shows.
      const double stated = options.mixing_ms;
      for (const double ms : mixing_time_known ? std::vector{stated, stated + 0.7, std::max(stated - 0.7, 0.0)}
                                               : std::vector{10.0, 14.0, 20.0, 32.0}) {
        options.mixing_ms = ms;
        add({}, {});
      }
    }
  }
  return all;
}

}  // namespace mcdrop::mrs
