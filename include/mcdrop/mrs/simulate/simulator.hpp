#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/simulate/macromolecules.hpp"
#include "mcdrop/mrs/simulate/mixer.hpp"

namespace mcdrop::mrs {

inline constexpr Range default_snr{8, 200};

struct SimulationOptions {
  Prior prior = Prior::clinical;
  std::optional<Range> snr{};  ///< Drawn uniformly. By default, `default_snr` is drawn log-uniformly.
  std::vector<MacromoleculeSource> left_out{};
  double broadening_hz = 0;  ///< All lines get up to so much more Lorentzian width, in Hz at 3 T.

  bool operator==(const SimulationOptions&) const = default;
};

struct Simulated {
  Fid fid;                         ///< On the grid and on the scale of `Basis`, before any preprocessing.
  Eigen::VectorXd concentrations;  ///< In mM, in the order of the basis's names.
  double snr = 0;                  ///< The tallest metabolite peak over the SD of the real spectrum's noise.
  double shift_ppm = 0;
  double phase = 0;  ///< In radians.
  bool diseased = false;
};

/// Draws brain spectra as a scanner would give them.
class Simulator {
 public:
  explicit Simulator(BasisSet bases, const SimulationOptions& options = {});

  const std::vector<std::string>& names() const { return bases_.names; }

  /// A brain's spectrum. It is a pure function of `random`.
  Simulated operator()(Random random) const { return scan(draw_brain(compounds_, options_.prior, random), random); }

  /// The same, but each metabolite has decayed by its published T2 before the first variant's echo.
  Simulated relaxed(Random random) const;

  /// The spectrum of a solution of creatine and some of the other metabolites.
  Simulated phantom(Random random) const { return scan(draw_phantom(compounds_, random), random); }

 private:
  Simulated scan(const Voxel& voxel, Random& random) const;
  /// All that comes from the head and is not reported.
  Signal background(const Voxel& voxel, Index variant, double variety, double severity, Random& random) const;
  /// Adds noise with this SD in the spectrum, spoils the first points as receivers do, and at times stops early.
  void record(Signal& fid, double spectrum_sd, double severity, Random& random) const;

  BasisSet bases_;
  SimulationOptions options_;
  Mixer mix_;
  std::vector<MacromoleculeFamily> macromolecules_;  // For each variant.
  std::vector<std::string> compounds_;               // The basis's names, then the minor singlets that it lacks.
};

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/simulate/simulator_impl.hpp"
#endif
