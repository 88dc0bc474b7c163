#pragma once

#include <cmath>
#include <numbers>

#include "mcdrop/mrs/signal/fourier.hpp"

namespace mcdrop::mrs {

/// Widths are held in ppm, so that they grow with the field. This is 1 Hz at 3 T.
inline constexpr double hz_at_3t = 1.0 / 125;

/// The real parts, then the imaginary parts.
inline Eigen::VectorXd stacked(const Signal& values) {
  Eigen::VectorXd parts(2 * values.size());
  parts << values.real(), values.imag();
  return parts;
}

/// The inverse of `stacked`.
inline Signal unstacked(const Eigen::VectorXd& parts) {
  Signal values(parts.size() / 2);
  values.real() = parts.head(values.size());
  values.imag() = parts.tail(values.size());
  return values;
}

/// The sum of the columns, each times its weight.
inline Signal combination(const Eigen::MatrixXcd& columns, const Signal& weights) { return columns * weights; }

/// The signals of one fit, such as OFF and ON of an edited scan, lie end to end in one vector. This applies `change` to
/// each of them, which has `size` points, and joins the results.
Signal per_signal(const Signal& signals, Index size, const auto& change) {
  if (signals.size() == size) return change(signals);
  Signal joined;
  for (Index first = 0; first < signals.size(); first += size) {
    const Signal part = change(Signal(signals.segment(first, size)));
    joined.conservativeResize(joined.size() + part.size());
    joined.tail(part.size()) = part;
  }
  return joined;
}

/// A Voigt line. Position and widths (FWHM) are in ppm; the amplitude is its signal at t = 0.
struct VoigtLine {
  double ppm = centre_ppm;
  Complex amplitude = 1;
  double lorentzian = 0;
  double gaussian = 0;
};

/// The sampling that all spectra are brought to. It is fixed in ppm, so a peak has the same place at any field.
/// At 3 T the default is 1250 Hz for 0.512 s, with a window from 4.2 ppm down to 0.2.
struct Grid {
  Index points = 640;
  double span_ppm = 10;
  double window_ppm = 4.2;  ///< Where the window, the part that is quantified, starts.
  Index window_points = 256;

  double step_ppm() const { return span_ppm / points; }
  double bandwidth_hz(double mhz) const { return span_ppm * mhz; }

  /// The sample times, in 1/ppm: seconds times MHz.
  Eigen::ArrayXd times() const { return Eigen::ArrayXd::LinSpaced(points, 0, points - 1) / span_ppm; }

  /// A spectrum's bins fall in ppm, with water in the middle.
  Index bin(double ppm) const { return points / 2 + std::lround((centre_ppm - ppm) / step_ppm()); }
  double ppm(double bin) const { return centre_ppm - (bin - 0.5 * points) * step_ppm(); }

  /// The Fourier integral of `fid` by the trapezoid rule, at `zoom` times the grid's resolution.
  Signal spectrum(const Signal& fid, Index zoom = 1) const {
    Signal padded = Signal::Zero(zoom * points);
    padded.head(points) = fid / span_ppm;
    padded[0] /= 2;
    return swap_halves(fft(padded));
  }

  /// The inverse of `spectrum`.
  Signal fid(const Signal& spectrum) const {
    Signal samples = inverse_fft(swap_halves(spectrum)).head(points) * span_ppm;
    samples[0] *= 2;
    return samples;
  }

  /// The window of each signal.
  Signal window(const Signal& fids) const {
    return per_signal(fids, points, [&](const Signal& fid) -> Signal {
      return spectrum(fid).segment(bin(window_ppm), window_points);
    });
  }

  /// The window at twice the resolution, which is where zero filling stops adding information to its real part.
  Signal fine_window(const Signal& fid) const { return spectrum(fid, 2).segment(2 * bin(window_ppm), fine_points()); }
  Eigen::VectorXd absorption(const Signal& fid) const { return fine_window(fid).real(); }
  Index fine_points() const { return 2 * window_points; }
  Eigen::VectorXd fine_ppm() const {
    return Eigen::VectorXd::LinSpaced(fine_points(), ppm(bin(window_ppm)), ppm(bin(window_ppm) + window_points - 0.5));
  }

  /// Adds a line to `fid`, until it has decayed to nothing. A recurrence spares an exponential per sample.
  void add(const VoigtLine& line, Signal& fid) const {
    using std::numbers::pi;
    const double curvature = std::pow(pi * line.gaussian / span_ppm, 2) / (4 * std::numbers::ln2);
    const double damping = std::exp(-2 * curvature);
    const double negligible = 1e-10 * std::norm(line.amplitude);
    Complex step = std::exp(pi * Complex(-line.lorentzian, 2 * (centre_ppm - line.ppm)) / span_ppm - curvature);
    Complex value = line.amplitude;
    for (Index n = 0; n < points && value.real() * value.real() + value.imag() * value.imag() > negligible; ++n) {
      fid[n] += value;
      value *= step;
      step *= damping;
    }
  }

  Signal signal(const VoigtLine& line) const {
    Signal fid = Signal::Zero(points);
    add(line, fid);
    return fid;
  }

  /// Signals with every line moved up by `ppm` and turned by `phase`.
  Signal shifted(const Signal& fids, double ppm, double phase = 0) const {
    const Signal turn = signal({.ppm = centre_ppm + ppm, .amplitude = std::polar(1.0, phase)});
    return per_signal(fids, points, [&](const Signal& fid) -> Signal { return fid.cwiseProduct(turn); });
  }

  bool operator==(const Grid&) const = default;

 private:
  static Signal swap_halves(Signal values) {
    values.head(values.size() / 2).swap(values.tail(values.size() / 2));
    return values;
  }
};

}  // namespace mcdrop::mrs
