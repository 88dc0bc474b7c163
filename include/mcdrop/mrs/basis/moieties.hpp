#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/mrs/signal/range.hpp"

namespace mcdrop::mrs {

/// A methyl singlet that relaxes unlike the rest of its molecule. It is the methyl that defines the concentration.
struct Methyl {
  std::string_view name;
  double ppm;
  int family;           ///< The methyls of one family change together.
  Range width_hz;       ///< How much wider its line is than other metabolites' lines.
  Range rest_width_hz;  ///< How much wider the rest of the molecule's lines are than the methyl's.
  Range rest_gain;      ///< The relative change of the rest's amplitude.
  double rest_rate;     ///< By what share the rest's 1/T2 exceeds the methyl's, in the studies that Gudmundson et al.
                        ///< collected.
};

/// NAA's methyl has the longest T2 of all. Creatine's methylene has a shorter T2 than its methyl, but a shorter T1 too,
/// so it may come out weaker or stronger.
inline constexpr auto methyls = std::to_array<Methyl>({{"Cr", 3.027, 0, {0, 0.8}, {0, 2.5}, {-0.3, 0.3}, 0.25},
                                                       {"PCr", 3.029, 0, {0, 0.8}, {0, 2.5}, {-0.3, 0.3}, 0.25},
                                                       {"NAA", 2.008, 1, {-1, 0}, {0, 3}, {-0.35, 0.05}, 0.25}});

/// Metabolite signals, with those that have a `Methyl` split in two.
struct Moieties {
  struct Rest {
    Methyl methyl;
    Index metabolite, column;
  };

  /// `basis` has a column per name, for 1 mM.
  Moieties(const Grid& grid, const std::vector<std::string>& names, const Eigen::MatrixXcd& basis) : signals(basis) {
    for (const Methyl& methyl : methyls) {
      const auto k = index_of(names, methyl.name);
      if (!k) continue;
      rests.push_back({methyl, *k, signals.cols()});
      signals.conservativeResize(Eigen::NoChange, signals.cols() + 1);
      const Signal line = grid.signal({methyl.ppm, 3});
      signals.col(*k).head(grid.points) = line;
      // Editing pulses may have taken any share of the line from a further signal.
      for (Index first = grid.points; first < basis.rows(); first += grid.points)
        signals.col(*k).segment(first, grid.points) =
            line * line.dot(basis.col(*k).segment(first, grid.points)) / line.squaredNorm();
      signals.rightCols(1) = basis.col(*k) - signals.col(*k);
    }
  }

  Eigen::MatrixXcd signals;  ///< A column per metabolite or its methyl, then one per rest.
  std::vector<Rest> rests;
};

}  // namespace mcdrop::mrs
