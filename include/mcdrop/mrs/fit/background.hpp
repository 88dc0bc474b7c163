#pragma once

// All that a spectrum holds besides its metabolites, as Gaussian priors that are learnt from the simulator's draws.
// Signals are on the scale of `Basis`.

#include <cmath>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis_set.hpp"

namespace mcdrop::mrs {

/// What may lie under the metabolites. The fit finds how strong each is.
enum class Nuisance {
  macromolecules,  ///< The part of them that their leading components leave out.
  unfamiliar,      ///< Broad lines anywhere, which stand for macromolecules unlike any table.
  lipids,
  scalp,
  baseline,
  water,     ///< What water removal leaves behind.
  receiver,  ///< Spoilt first samples: a slope and a curvature.
  offset,
  // Only an edited scan has the rest, which are in ON − OFF.
  coedited,  ///< Broad lines that the editing pulses saturate or edit, but for those of `coedited_name`.
  subtracted_scalp,
  subtracted_baseline,
  subtracted_water
};

struct Background {
  static constexpr Index sources = 12, macromolecule_components = 5;

  /// Signals with no lineshape yet: the centre, then the leading components, each of one SD.
  Eigen::MatrixXcd macromolecules{};
  Eigen::MatrixXd directions{};                ///< Orthonormal stacked windows, which span every source.
  std::vector<Eigen::MatrixXd> covariances{};  ///< That of each source at its usual strength, along `directions`.

  /// How many sources, from the first, the protocol has.
  Index present() const { return std::ssize(covariances); }
};

/// Draws each source from the simulator, and keeps its covariance.
Background learn_background(const BasisSet& bases);

/// A metabolite-nulled scan as the fit takes it: on the grid, without water, on frequency, in phase and of unit area.
/// Throws if it does not look like the brain's macromolecules.
Signal measured_macromolecules(const Fid& scan);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/fit/background_impl.hpp"
#endif
