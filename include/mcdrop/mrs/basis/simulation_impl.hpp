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

/// One pulse of a sequence.
struct TimedPulse {
  Pulse pulse;
  double centre_ms;       ///< From the excitation.
  int axis = -1;          ///< The axis along which it selects a slice and refocuses it, if it does.
  double carrier_hz = 0;  ///< Where a pulse that selects no slice lies. Crushers remove what it refocuses.
};

/// The pulses after the excitation, in order. The first is a refocusing pulse, and all of those are alike.
inline std::vector<TimedPulse> pulses_of(const BasisOptions& options) {
  using enum Localisation;
  const int axes = options.sequence == special ? 1 : options.sequence == laser ? 3 : 2;
  const int per_axis = options.sequence == slaser || options.sequence == laser ? 2 : 1, echoes = axes * per_axis;
  const double even = options.te_ms / echoes;
  const double early = options.sequence == press ? options.first_echo_ms.value_or(std::min(12.0, even))
                                                 : std::min(options.first_echo_ms.value_or(even), even);
  const double late = options.te_ms - (echoes - 1) * early;
  const auto within = [](double room_ms, Pulse pulse) {
    if (pulse.ms <= room_ms) return pulse;
    pulse.bandwidth_hz *= pulse.ms / room_ms;
    pulse.ms = room_ms;
    return pulse;
  };
  const Pulse refocusing = within(0.85 * std::min(early, late), options.refocusing);
  std::vector<TimedPulse> pulses;
  pulses.reserve(echoes + 2);
  for (int n = 0; n < echoes; ++n)
    pulses.push_back({refocusing, n * early + (n + 1 < echoes ? early : late) / 2, n / per_axis});
  if (options.editing) {  // The two lie half the echo time apart, on either side of the second refocusing pulse.
    const Pulse editing = within(std::min(options.te_ms - early - 2 * refocusing.ms, late) / 2, *options.editing);
    for (const double share : {0.25, 0.75})
      pulses.push_back({editing, share * options.te_ms + early / 4, -1, to_hz(options.editing_ppm, options.mhz)});
    std::ranges::sort(pulses, {}, &TimedPulse::centre_ms);
  }
  return pulses;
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
  const std::vector<TimedPulse> pulses = pulses_of(options);
  std::vector<Eigen::MatrixXcd> across, editing;
  across.reserve(places.size());
  for (const double hz : places) across.push_back(protons.propagator(pulses[0].pulse, hz));
  // This one holds in the frame of its own carrier. The phase that this costs is undone by the second editing pulse.
  if (options.editing) editing.push_back(protons.propagator(pulses[1].pulse, -pulses[1].carrier_hz));

  const auto end_before = [&](auto next) {
    return next == pulses.begin() ? 0 : next[-1].centre_ms + next[-1].pulse.ms / 2;
  };
  Coherence state = protons.excited(options.sequence == Localisation::special ? 1 : -1);
  for (auto first = pulses.begin();
       first != pulses.end();) {  // The axes are independent, so each is summed over in turn.
    const auto last =
        std::find_if(first, pulses.end(), [&](const TimedPulse& next) { return next.axis != first->axis; });
    const bool refocuses = first->axis >= 0;
    Coherence sum{0, 0 * state.rho};
    for (const Eigen::MatrixXcd& u : refocuses ? across : editing) {
      Coherence here = state;
      for (auto next = first; next != last; ++next) {
        const double wait_ms = next->centre_ms - next->pulse.ms / 2 - end_before(next);
        here = protons.pulsed(protons.evolved(here, wait_ms / 1000), u, refocuses ? -here.order : here.order);
      }
      sum.order = here.order;
      sum.rho += here.rho;
    }
    state = std::move(sum);
    first = last;
  }
  return protons.transitions(protons.evolved(state, (options.te_ms - end_before(pulses.end())) / 1000));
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
  const Pulse pulse = options.sequence == Localisation::steam ? Pulse{} : detail::pulses_of(options)[0].pulse;
  BasisOptions unedited = options;
  unedited.editing.reset();
  Signal signal = Signal::Zero(options.points);
  for (const SpinSystem& system : molecule.systems) {
    const auto states = detail::proton_offsets(system, options.mhz);
    const std::vector<double> places = detail::places_across(pulse, states[0]);
    // Water loses as much to the sequence as any lone proton, so the scale leaves that loss out.
    const Eigen::VectorXd middle = Eigen::VectorXd::Constant(1, -places[places.size() / 2]);
    const Complex kept = detail::run_sequence({middle, {}}, unedited, places).at(0).amplitude;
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
  if (options.editing && (options.sequence != Localisation::press || options.first_echo_ms > options.te_ms / 2 ||
                          options.editing->shape == Pulse::Shape::ideal || !is_within(options.editing->ms, 1, 100))) {
    fail<ArgumentError>("basis: expected shaped editing pulses of 1 to 100 ms, in PRESS with a short first echo");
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

MCDROP_DEFINITION std::vector<BasisOptions> edited_implementations(BasisOptions options) {
  using enum Pulse::Shape;
  struct Way {
    Pulse refocusing;
    double first_echo_ms;
    Pulse editing;
    double ppm;
  };
  // The first echoes are those of the vendors' sequences. The scanner's drift moves the editing pulses off 1.9 ppm.
  constexpr auto ways = std::to_array<Way>({{{sinc, 6, 1500}, 14, {gaussian, 14, 88}, 1.9},
                                            {{sinc, 7.5, 1300}, 15.5, {gaussian, 19, 55}, 1.9},
                                            {{sinc, 5.5, 1400}, 13.1, {gaussian, 15, 75}, 1.85},
                                            {{sinc, 5, 1900}, 14.7, {gaussian, 16, 70}, 1.94},
                                            {{sinc, 6, 1700}, 14, {gaussian, 12, 115}, 1.9},
                                            {{}, 13, {gaussian, 14, 88}, 1.9}});
  const std::optional<double> stated_first = options.first_echo_ms;
  std::vector<BasisOptions> all;
  for (const auto& [refocusing, first_echo_ms, editing, ppm] : ways) {
    options.refocusing = refocusing;
    options.first_echo_ms = stated_first.value_or(first_echo_ms);
    options.editing = editing;
    options.editing_ppm = ppm;
    all.push_back(options);
  }
  return all;
}

}  // namespace mcdrop::mrs
