#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/signal/coverage.hpp"
#include "mcdrop/mrs/signal/grid.hpp"

namespace mcdrop::mrs {

/// A basis on the grid, with no linewidth of its own: a column per metabolite, for 1 mM.
struct GridBasis {
  double mhz = 0;
  Eigen::MatrixXcd signals;
};

/// The bases that one model is trained on: the same metabolites, as the scanners that it covers may give them.
struct BasisSet {
  Grid grid{};
  Coverage coverage{};
  bool built_in = false;
  std::vector<std::string> names{};
  std::vector<GridBasis> variants{};
  Signal macromolecules{};  ///< The user's own, of unit area; empty if their basis has none.

  /// The variants at the field nearest to `mhz`.
  std::vector<GridBasis> nearest(double mhz) const {
    const auto distance = [mhz](const GridBasis& basis) { return std::abs(basis.mhz - mhz); };
    const double least = distance(*std::ranges::min_element(variants, {}, distance));
    std::vector<GridBasis> found = variants;
    std::erase_if(found, [&](const GridBasis& basis) { return distance(basis) > least; });
    return found;
  }

  Index size() const { return std::ssize(names); }
};

inline void validate(const BasisSet& bases) {
  if (bases.variants.empty()) fail<ArgumentError>("expected at least one basis");
  constexpr Index most = 100;
  if (bases.size() > most)
    fail<ArgumentError>("expected a basis of at most ", most, " metabolites, got ", bases.size());
  if (!index_of(bases.names, "Cr") && !index_of(bases.names, "PCr")) {
    fail<ArgumentError>("the basis has neither Cr nor PCr, so there would be no ratios to total creatine");
  }
}

/// A user's basis, which must state its echo time. If it names no sequence, it is taken as PRESS.
BasisSet basis_set(const Basis& basis);

/// Simulated bases for an acquisition; at 3 T, for every vendor's field. Couplings evolve less under real pulses than
/// under ideal ones, so each field also has a variant with a shorter echo.
BasisSet built_in_basis_set(double mhz, double te_ms, Localisation sequence);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/basis/basis_set_impl.hpp"
#endif
