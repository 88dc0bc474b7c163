#pragma once

#include <numbers>

#include "mcdrop/mrs/signal/resample.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION Signal resample(const Fid& fid, const Grid& grid) {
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

  // Twice the grid's resolution keeps the signal's end from wrapping round to its start.
  const Signal turn = Signal::NullaryExpr(2 * grid.points, [&](Index k) {
    return std::polar(1.0, -2 * std::numbers::pi * (centre_ppm - grid.ppm(0.5 * k)) / span);
  });
  Signal spectrum = Signal::Zero(turn.size());
  for (Index n = used - 1; n >= 0; --n) spectrum = spectrum.array() * turn.array() + rest[n];  // Horner's rule.
  return grid.fid(spectrum / span) + grid.signal(jump);
}

}  // namespace mcdrop::mrs
