#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

#include "mcdrop/mrs/fit/background.hpp"

namespace mcdrop::mrs {

/// Parameters whose priors the fit widens or narrows together. The numbers follow those of `Nuisance`.
enum class ParameterGroup {
  lineshape = Background::sources,
  tissue,
  response,
  macromolecules,
  choline,
  suppression,
  none
};

/// A factor on the prior variance of each `Nuisance` and `ParameterGroup`, which follows the evidence (MacKay 1992).
class Strengths {
 public:
  static constexpr Index count = static_cast<Index>(ParameterGroup::none);

  /// They start high, where no early step is forced to explain an artefact by metabolites.
  Strengths() {
    logarithms_.fill(1);
    std::fill_n(logarithms_.begin(), Background::sources, 2);
  }

  double operator[](Index which) const { return which < count ? std::exp(logarithms_[which]) : 1; }

  /// At the most probable strength, the χ² that a term `explains` equals the degrees of freedom that it `takes`, but
  /// for the pull of its log-normal prior. This moves there, and gives the gain in χ².
  double update(Index which, double explains, double takes) {
    const double stiffness = 2 / std::pow(priors[which].sd, 2), offset = logarithms_[which] - priors[which].mean;
    double change = std::log((explains + 1) / (takes + 1));
    for (int newton = 0; newton < 6; ++newton) {
      const double shrunk = explains * std::exp(-change);
      change += std::clamp((shrunk - takes - stiffness * (offset + change)) / (shrunk + stiffness), -1.0, 1.0);
    }
    logarithms_[which] += change;
    return (takes + stiffness) * change * change / 2;
  }

 private:
  struct Normal {
    double mean, sd;
  };
  // The priors of the logarithms, in the order of the enumerators. Fat and receivers vary the most.
  static constexpr std::array<Normal, count> priors{{{-2, 2},
                                                     {0, 1},
                                                     {0, 3},
                                                     {-1, 4},
                                                     {0, 2},
                                                     {0, 3},
                                                     {0, 3},
                                                     {0, 0.5},
                                                     {-1, 2},
                                                     {0, 1.2},
                                                     {0, 1.2},
                                                     {-3, 3},
                                                     {-2, 4},
                                                     {-1, 2}}};

  std::array<double, count> logarithms_{};
};

}  // namespace mcdrop::mrs
