#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/signal/coverage.hpp"
#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/mrs/signal/range.hpp"

namespace mcdrop::mrs {

/// A basis on the grid, with no linewidth of its own: a column per metabolite, for 1 mM. For MEGA-PRESS, each
/// column has the signal of OFF and then that of ON.
struct GridBasis {
  double mhz = 0, te_ms = 0;
  Localisation sequence = Localisation::press;
  Eigen::MatrixXcd signals;
  double share = 1;  ///< Its prior probability among the variants that the fit blends.
};

/// The same metabolites, as different scanners may give them. A network trains on all, and the fit blends them.
struct BasisSet {
  Grid grid{};
  Coverage coverage{};
  bool built_in = false;
  std::vector<std::string> names{};
  std::vector<GridBasis> variants{};
  Signal macromolecules{};  ///< The user's own, of unit area; empty if their basis has none.

  /// The field of the variant that is nearest to `mhz`.
  double nearest_mhz(double mhz) const {
    return std::ranges::min_element(variants, {}, [mhz](const GridBasis& basis) { return std::abs(basis.mhz - mhz); })
        ->mhz;
  }

  /// Drops the variants of all other fields.
  void keep_nearest(double mhz) {
    std::erase_if(variants, [nearest = nearest_mhz(mhz)](const GridBasis& basis) { return basis.mhz != nearest; });
  }

  Index size() const { return std::ssize(names); }

  /// How many signals lie end to end in each column.
  Index signals() const { return variants.front().signals.rows() / grid.points; }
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

/// Simulated bases with shaped pulses for a range of echo times, in PRESS, semi-LASER and STEAM.
BasisSet built_in_basis_set(double mhz, const Range& te_ms);

/// The simulated bases of one protocol: one for each of its `implementations`, or for some of every sequence if it
/// names none. An edited protocol also gets the co-edited macromolecules.
BasisSet protocol_basis_set(const Acquisition& protocol, std::span<const std::string_view> names);

/// Simulates the compounds that a user's basis lacks, under typical pulses, and adds them to it.
void add_simulated(BasisSet& bases, std::span<const std::string_view> names, std::optional<double> first_echo_ms);

/// The two lines of the co-edited macromolecules, which are 14 Hz wide at 3 T and whose areas are as 2 to 3 (Zöllner et
/// al., NMR in Biomedicine 2022).
inline constexpr VoigtLine coedited_at_3{3.0, 1, 0, 14 * hz_at_3t}, coedited_at_09{0.915, 1.5, 0, 14 * hz_at_3t};

/// A molecule for each name, simulated straight onto the grid. With editing pulses, it gives both conditions.
GridBasis simulate_on_grid(BasisOptions options, std::span<const std::string_view> names);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/basis/basis_set_impl.hpp"
#endif
