#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// A Lorentzian line: amplitude · lorentzian(hz, fwhm_hz).
struct Singlet {
  double hz, fwhm_hz;
  Complex amplitude;
};

/// Measures an isolated line of a clean signal, such as one of a basis, through a window that shuts its neighbours out.
class SingletMeter {
 public:
  /// Other lines must be at least `clearance_hz` away.
  SingletMeter(double bandwidth_hz, double clearance_hz)
      : bandwidth_hz_(bandwidth_hz), length_(std::lround(6 * bandwidth_hz / clearance_hz)), lag_(length_ / 4 + 1) {}

  /// The shortest signal that can be measured.
  Index points_needed() const { return length_ + lag_; }

  /// The strongest line within `reach_hz` of `hz`. Moving the window later multiplies its view of a Lorentzian by
  /// exp((2πi offset − π fwhm) · delay), which gives the line's frequency and width.
  Singlet strongest(const Signal& signal, double hz, double reach_hz) const {
    const double step = bandwidth_hz_ / static_cast<double>(length_);
    double peak = hz;
    for (long i = -std::lround(reach_hz / step); i <= std::lround(reach_hz / step); ++i) {
      const double trial = hz + step * static_cast<double>(i);
      if (std::abs(view(signal, trial)) > std::abs(view(signal, peak))) peak = trial;
    }
    const double delay = static_cast<double>(lag_) / bandwidth_hz_;
    const Complex rate = std::log(view(signal, peak, lag_) / view(signal, peak)) / (std::numbers::pi * delay);
    const double line_hz = peak + rate.imag() / 2, fwhm_hz = -rate.real();
    return {line_hz, fwhm_hz, amplitude(signal, line_hz, fwhm_hz)};
  }

  /// The amplitude of a line whose frequency and width are known.
  Complex amplitude(const Signal& signal, double hz, double fwhm_hz) const {
    return view(signal, hz) / view(lorentzian(hz, fwhm_hz, length_, bandwidth_hz_), hz);
  }

 private:
  /// The Fourier transform at `hz` under a sin⁴ window that opens at point `start`.
  Complex view(const Signal& signal, double hz, Index start = 0) const {
    const Eigen::ArrayXd window = Eigen::ArrayXd::LinSpaced(length_, 0, std::numbers::pi).sin().square().square();
    const Signal carrier = lorentzian(-hz, 0, start + length_, bandwidth_hz_);
    return (window * carrier.tail(length_).array() * signal.segment(start, length_).array()).sum();
  }

  double bandwidth_hz_;
  Index length_, lag_;
};

}  // namespace mcdrop::mrs
