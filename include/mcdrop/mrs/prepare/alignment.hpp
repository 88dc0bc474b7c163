#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <string_view>

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"

namespace mcdrop::mrs {

/// Finds frequency and phase by matching a spectrum to NAA, creatine, choline and the multiplets in any proportion,
/// so that no one peak has to be there.
class Aligner {
 public:
  static constexpr double reach_ppm = 0.34;

  explicit Aligner(const BasisSet& bases) : grid_(bases.grid), sharp_(bases, 0.035, 3), broad_(bases, 0.012, 10) {}

  struct Match {
    double shift_ppm = 0;  ///< How far above their true shifts the lines lie.
    /// The energy of the narrow lines between 4 and 1.85 ppm, at the shift that is furthest from water and fat.
    double least_energy = 0;
  };

  Match frequency(const Signal& fid) const {
    const Signal spectrum = sharp_.filtered(fid);
    const Index reach = std::lround(reach_ppm / grid_.step_ppm());
    Eigen::ArrayXd explained(2 * reach + 1), energy(2 * reach + 1);
    for (Index i = 0; i < explained.size(); ++i) {
      const auto part = sharp_.part(spectrum, i - reach);
      explained[i] = explained_energy(sharp_.templates.adjoint().lazyProduct(part));
      energy[i] = part.squaredNorm();
    }
    // Dividing by the energy keeps water or fat at the band's edge from attracting the match. The constant term keeps
    // a shift from scoring well only because it moves a peak out of the band.
    const Eigen::ArrayXd share = explained / (energy + 2 * energy.minCoeff());
    Index best = 0;
    share.segment(1, 2 * reach - 1).maxCoeff(&best);
    const auto [before, peak, after] = std::array{share[best], share[best + 1], share[best + 2]};
    const double curvature = before - 2 * peak + after;
    const double fraction = curvature < 0 ? std::clamp(0.5 * (before - after) / curvature, -1.0, 1.0) : 0;
    return {(reach - best - 1 - fraction) * grid_.step_ppm(), energy.minCoeff()};
  }

  /// The zero-order phase, in radians, of a signal whose frequency is right.
  double phase(const Signal& fid) const {
    const Signal spectrum = broad_.filtered(fid);
    return std::arg(consensus(broad_.templates.adjoint().lazyProduct(broad_.part(spectrum, 0))));
  }

 private:
  static constexpr int groups = 4;
  using Amplitudes = Eigen::Vector<Complex, groups>;

  /// Spectra under a window that opens slowly, which removes whatever is broad: baseline, lipids and the water's tails.
  struct Filter {
    Filter(const BasisSet& bases, double onset_seconds, double smoothing_hz)
        : grid(bases.grid), first(grid.bin(4.0)), templates(grid.bin(1.85) - first, groups) {
      const Eigen::ArrayXd opening = 1 - (-(grid.times() * hz_at_3t / onset_seconds).square()).exp();
      window = opening * grid.signal({.gaussian = smoothing_hz * hz_at_3t}).real().array();
      const Signal lineshape = grid.signal({.lorentzian = 3 * hz_at_3t, .gaussian = 4 * hz_at_3t});
      templates.setZero();
      for (Index k = 0; k < bases.size(); ++k) {
        const Signal fid = bases.variants.front().signals.col(k).head(grid.points).cwiseProduct(lineshape);
        templates.col(group_of(bases.names[k])) +=
            metabolite_prior(bases.names[k]).healthy.middle() * part(filtered(fid), 0);
      }
      for (auto column : templates.colwise()) column.normalize();
    }

    Signal filtered(const Signal& fid) const { return grid.spectrum(fid.array() * window); }
    Eigen::VectorBlock<const Signal> part(const Signal& spectrum, Index lag) const {
      return spectrum.segment(first + lag, templates.rows());
    }

    Grid grid;
    Index first;
    Eigen::ArrayXd window;
    Eigen::Matrix<Complex, Eigen::Dynamic, groups> templates;
  };

  static int group_of(std::string_view name) {
    if (name == "NAA" || name == "NAAG") return 0;
    if (name == "Cr" || name == "PCr") return 1;
    return name == "GPC" || name == "PC" ? 2 : 3;
  }

  /// Its argument is the groups' common phase, each weighted by its energy.
  static Complex consensus(const Amplitudes& amplitudes) {
    return (amplitudes.array() * amplitudes.array().abs2().sqrt()).sum();
  }

  /// The energy in amplitudes that are positive at one common phase.
  static double explained_energy(const Amplitudes& amplitudes) {
    const Complex direction = consensus(amplitudes);
    return (amplitudes * std::conj(direction)).real().cwiseMax(0).squaredNorm() / std::norm(direction);
  }

  Grid grid_;
  Filter sharp_, broad_;
};

}  // namespace mcdrop::mrs
