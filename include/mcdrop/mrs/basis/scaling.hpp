#pragma once

#include <algorithm>
#include <complex>
#include <string_view>
#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mcdrop/mrs/signal/singlet.hpp"

namespace mcdrop::mrs {

namespace detail {

struct MethylLine {
  std::string_view metabolite;
  double ppm, clearance_ppm;
};

/// The three-proton singlet that gives a basis its scale, phase and frequency.
inline MethylLine methyl_line(const Basis& basis) {
  for (const MethylLine line : {MethylLine{"Cr", 3.027, 0.88}, {"PCr", 3.029, 0.88}, {"NAA", 2.008, 0.4}}) {
    if (basis.find(line.metabolite) != nullptr) return line;
  }
  fail<ArgumentError>("the basis has none of Cr, PCr and NAA, so its scale and frequency cannot be found");
}

inline void for_each_signal(Basis& basis, const auto& change) {
  for (BasisSignal& signal : basis.metabolites) change(signal.samples);
  for (BasisSignal& signal : basis.macromolecules) change(signal.samples);
}

/// A whole first point lifts the real spectrum by half its value. Some simulators halve it so that it does not.
inline bool first_point_is_halved(const Signal& signal) {
  Eigen::VectorXd lift = (fft(signal) / signal[0]).real();
  const auto median = lift.begin() + lift.size() / 2;
  std::nth_element(lift.begin(), median, lift.end());
  return *median < 0.25;
}

/// LCModel's bases often carry a marker at 0 ppm, which is in no brain.
inline void remove_marker(Basis& basis, const Signal& probe) {
  const SingletMeter meter(basis.bandwidth_hz(), 0.5 * basis.mhz());
  const double zero_ppm = to_hz(0, basis.mhz());
  if (basis.points() < meter.points_needed() || zero_ppm > basis.bandwidth_hz() / 2) return;
  if (std::abs(meter.amplitude(probe, zero_ppm, basis.linewidth_hz)) < 0.01) return;
  const Singlet marker = meter.strongest(probe, zero_ppm, 0.05 * basis.mhz());
  const Signal line = lorentzian(marker.hz, marker.fwhm_hz, basis.points(), basis.bandwidth_hz());
  for_each_signal(basis, [&](Signal& signal) { signal -= meter.amplitude(signal, marker.hz, marker.fwhm_hz) * line; });
}

}  // namespace detail

/// Brings signals of any common scale, phase and frequency offset to the conventions of `Basis`, and finds their width.
inline void standardise(Basis& basis) {
  constexpr double reach_ppm = 0.35;
  const auto [metabolite, ppm, clearance_ppm] = detail::methyl_line(basis);
  const Signal& probe = basis.at(metabolite);
  const SingletMeter meter(basis.bandwidth_hz(), clearance_ppm * basis.mhz());
  if (basis.points() < meter.points_needed()) {
    fail<ArgumentError>("expected a basis of at least ", meter.points_needed(), " points, got ", basis.points());
  }
  const double expected_hz = to_hz(ppm, basis.mhz());
  const Singlet methyl = meter.strongest(probe, expected_hz, reach_ppm * basis.mhz());
  if (!(std::abs(methyl.amplitude) > 0.25 * probe.cwiseAbs().maxCoeff())) {
    fail<ArgumentError>(metabolite, " has no singlet within ", reach_ppm, " ppm of ", ppm,
                        " ppm: the basis is mirrored, or its frequency or dwell time is wrong");
  }

  Signal correction =
      3.0 / methyl.amplitude * lorentzian(expected_hz - methyl.hz, 0, basis.points(), basis.bandwidth_hz());
  if (detail::first_point_is_halved(probe)) correction[0] *= 2;
  detail::for_each_signal(basis, [&](Signal& signal) { signal.array() *= correction.array(); });
  basis.linewidth_hz = std::max(methyl.fwhm_hz, 0.0);
  detail::remove_marker(basis, probe);
}

}  // namespace mcdrop::mrs
