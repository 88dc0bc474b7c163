#pragma once

// What a scan adds to a brain's signal. Amplitudes are in mM of protons, and `severity` runs from 0 to 1.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"

namespace mcdrop::mrs {

inline Complex random_phase(Random& random) { return std::polar(1.0, random.uniform(0, 2 * std::numbers::pi)); }

/// Real and imaginary parts are independent Gaussians, each with this SD.
inline Complex complex_normal(double sd, Random& random) {
  const double radius = sd * std::sqrt(-2 * std::log(random.uniform()));
  return radius * random_phase(random);
}

/// The decay that all lines share: a Voigt line, at times with a shoulder and with an eddy current's passing phase.
inline Signal draw_lineshape(const Grid& grid, double severity, Random& random) {
  const double lorentzian_hz = random.uniform(1.2, 4.5);
  const double extra_hz = random.uniform() < 0.5 * severity ? random.uniform(0, 10) : 0;
  const double gaussian_hz = random.uniform(0, 10 + 4 * severity);
  Signal shape = grid.signal({.lorentzian = (lorentzian_hz + extra_hz) * hz_at_3t, .gaussian = gaussian_hz * hz_at_3t});
  if (random.uniform() < 0.3 + 0.5 * severity) {
    const double share = random.uniform(0, 0.45);
    const double offset = random.normal(0, (1 + 0.6 * gaussian_hz) * hz_at_3t * std::sqrt(severity));
    shape.array() *= grid.signal({centre_ppm - share * offset, 1 - share}).array() +
                     grid.signal({centre_ppm + (1 - share) * offset, share}).array();
  }
  if (random.uniform() < 0.5 * severity) {
    const double radians = random.normal(0, 0.3);
    const Eigen::ArrayXd fading = (-grid.times() * hz_at_3t / random.uniform(0.02, 0.15)).exp();
    shape.array() *= (radians * fading).unaryExpr([](double phase) { return std::polar(1.0, phase); });
  }
  return shape;
}

/// Mobile lipids whose methylene line has `amplitude`, all moved by `shift_ppm`.
inline void add_lipids(const Grid& grid, Complex amplitude, double shift_ppm, Random& random, Signal& fid) {
  struct Resonance {
    double ppm, area;
  };
  constexpr auto resonances = std::to_array<Resonance>(
      {{0.89, 0.35}, {1.28, 0.6}, {1.31, 0.4}, {1.59, 0.06}, {2.04, 0.16}, {2.25, 0.13}, {2.8, 0.06}});
  const double lorentzian_share = random.uniform(0.1, 0.7);
  for (const auto& [ppm, area] : resonances) {
    const double width = random.uniform(0.07, 0.22);
    grid.add({random.normal(ppm + shift_ppm, 0.025), amplitude * area * std::exp(random.normal(0, 0.5)),
              lorentzian_share * width, (1 - lorentzian_share) * 1.2 * width},
             fid);
  }
}

/// Lipids in the voxel.
inline void add_tissue_lipids(const Grid& grid, double amplitude, Random& random, Signal& fid) {
  add_lipids(grid, amplitude, random.normal(0.02, 0.035), random, fid);
}

/// Fat from the scalp, which lies in another field and has another phase.
inline void add_scalp_lipids(const Grid& grid, double size, Random& random, Signal& fid) {
  const Complex amplitude = size * random_phase(random);
  add_lipids(grid, amplitude, random.normal(0.1, 0.15), random, fid);
}

/// Up to two sources of scalp fat.
inline void add_outer_lipids(const Grid& grid, double severity, Random& random, Signal& fid) {
  for (int source = 0; source < 2; ++source) {
    if (random.uniform() > 0.7 * severity) continue;
    add_scalp_lipids(grid, Range{5, 400}.log_uniform(random), random, fid);
  }
}

/// Broad humps of either sign, mostly in absorption.
inline void add_baseline(const Grid& grid, double severity, Random& random, Signal& fid) {
  const double height = random.uniform(0, 25 * severity);
  for (int hump = 0; hump < 6; ++hump) {
    const double width = Range{0.25, 1.5}.log_uniform(random);
    const Complex amplitude{random.normal(), random.normal(0, 0.5)};
    grid.add({random.uniform(0.5, 4.8), height * width * amplitude, 0.2 * width, width}, fid);
  }
}

/// What suppression leaves of the water: lines of any phase, together up to a fifth of the whole.
inline void add_residual_water(const Grid& grid, Random& random, Signal& fid) {
  if (random.uniform() < 0.2) return;
  const double size = Range{10, 6000}.log_uniform(random);
  for (int line = 0; line < 3; ++line) {
    grid.add({random.normal(centre_ppm + 0.02, 0.035), complex_normal(size, random), random.uniform(0, 0.05),
              random.uniform(0, 0.1)},
             fid);
  }
}

/// What the pulses and the receiver do to each bin of the spectrum: first-order phase from a late start, a sloping
/// pulse profile, and water suppression that reaches the nearest metabolites.
inline Signal draw_response(const Grid& grid, double severity, Random& random) {
  const double radians_per_ppm = random.normal(0, 0.08 * severity);
  const double slope_per_ppm = random.normal(0, 0.03 * severity);
  const double suppression = random.uniform(0, severity);
  const Eigen::ArrayXd ppm = Eigen::ArrayXd::LinSpaced(grid.points, grid.ppm(0), grid.ppm(grid.points - 1));
  const Eigen::ArrayXd gain =
      (1 + slope_per_ppm * (ppm - 3).min(2)) * (1 - suppression * (-((ppm - centre_ppm) / 0.5).square()).exp());
  const Signal phase = lorentzian(radians_per_ppm * grid.step_ppm(), 0, grid.points, 2 * std::numbers::pi);
  return gain * phase.array() / phase[grid.bin(3)];
}

}  // namespace mcdrop::mrs
