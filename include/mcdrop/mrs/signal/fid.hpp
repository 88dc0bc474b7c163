#pragma once

#include <Eigen/Core>
#include <complex>
#include <numbers>

#include "mcdrop/mrs/signal/acquisition.hpp"

namespace mcdrop::mrs {

using Complex = std::complex<double>;

/// Complex points, evenly spaced in time or in frequency.
using Signal = Eigen::VectorXcd;

/// The chemical shift at the receiver's frequency: that of water at 37 °C.
inline constexpr double centre_ppm = 4.65;

/// The one sign convention, which is LCModel's and NIfTI-MRS's: a line at `ppm` is exp(2πi f t) with this f in Hz.
constexpr double to_hz(double ppm, double mhz) { return (centre_ppm - ppm) * mhz; }
constexpr double to_ppm(double hz, double mhz) { return centre_ppm - hz / mhz; }

/// A free induction decay: the signal from one voxel, sampled from the top of the echo.
struct Fid {
  Signal samples;
  Acquisition acquisition;
  Signal on{};  ///< In MEGA-PRESS, the signal with the editing pulses on GABA. `samples` is then the one without.

  double mhz() const { return required(acquisition, &Acquisition::mhz); }
  double bandwidth_hz() const { return required(acquisition, &Acquisition::bandwidth_hz); }
};

/// A Lorentzian line of unit amplitude, exp(2πi hz t − π fwhm_hz t). Multiplying by it shifts and broadens a signal.
inline Signal lorentzian(double hz, double fwhm_hz, Index points, double bandwidth_hz) {
  const Complex step = std::exp(std::numbers::pi * Complex(-fwhm_hz, 2 * hz) / bandwidth_hz);
  Signal line(points);
  Complex value = 1;
  for (Complex& sample : line) {
    sample = value;
    value *= step;
  }
  return line;
}

}  // namespace mcdrop::mrs
