#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include "mcdrop/mrs/signal/grid.hpp"

namespace mcdrop::mrs {

/// How many samples come before any zeros that pad the signal.
inline Index recorded_points(const Signal& samples) {
  Index count = samples.size();
  while (count > 0 && samples[count - 1] == 0.0) --count;
  return count;
}

/// How many samples are not padding once the signal is on the grid.
inline Index recorded_points(const Fid& fid, const Grid& grid) {
  const double points = recorded_points(fid.samples) * grid.bandwidth_hz(fid.mhz()) / fid.bandwidth_hz();
  return std::lround(std::min<double>(points, grid.points));
}

/// `fid` on the grid, in its own units. What lies outside the grid's band is dropped, and a short signal is padded.
inline Signal resample(const Fid& fid, const Grid& grid) {
  constexpr double least_span_ppm = 7.5;  // Reaches the macromolecules at 0.9 ppm.
  constexpr double least_seconds = 0.15;  // At 3 T.
  const double span = fid.bandwidth_hz() / fid.mhz();
  if (!(span >= least_span_ppm) || !std::isfinite(span)) {
    fail<ArgumentError>("expected a bandwidth of at least ", least_span_ppm, " ppm, got ", fid.bandwidth_hz(),
                        " Hz at ", fid.mhz(), " MHz");
  }
  if (fid.samples.size() / span < least_seconds / hz_at_3t) {
    fail<ArgumentError>("expected a signal of at least ", 1000 * least_seconds / hz_at_3t / fid.mhz(), " ms, got ",
                        fid.samples.size(), " points at ", fid.bandwidth_hz(), " Hz");
  }
  if (!fid.samples.allFinite() || fid.samples.isZero(0)) {
    fail<ArgumentError>("expected a signal that is finite and not all zero");
  }

  // The jump at t = 0 is not band-limited, so a broad line of that height is taken out and put back.
  const VoigtLine jump{.amplitude = fid.samples[0], .lorentzian = 0.2};
  const auto used = static_cast<Index>(std::min<double>(fid.samples.size(), 1.5 * grid.points * span / grid.span_ppm));
  const Signal rest = fid.samples.head(used) - jump.amplitude * lorentzian(0, jump.lorentzian, used, span);

  // Twice the grid's resolution keeps the signal's end from wrapping round to its start. The spectrum at those
  // frequencies is a convolution with a chirp (Bluestein 1970), since kn = (k² + n² − (k − n)²) / 2.
  const Index bins = 2 * grid.points, size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(used + bins)));
  const double step = grid.step_ppm() / 2 / span;  // In cycles per sample.
  const Signal chirp = Signal::NullaryExpr(std::max(used, bins),
                                           [&](Index n) { return std::polar(1.0, -std::numbers::pi * step * n * n); });
  Signal input = Signal::Zero(size), kernel = input;
  input.head(used) = rest.array() * chirp.head(used).array() * lorentzian(grid.span_ppm / 2, 0, used, span).array();
  kernel.head(bins) = chirp.head(bins).conjugate();
  kernel.tail(used - 1) = chirp.segment(1, used - 1).reverse().conjugate();
  const Signal spectrum = inverse_fft(fft(input).cwiseProduct(fft(kernel))).head(bins).cwiseProduct(chirp.head(bins));
  return grid.fid(spectrum / span) + grid.signal(jump);
}

}  // namespace mcdrop::mrs
