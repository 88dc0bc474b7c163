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
  asymmetry,
  field,       ///< How far the lines' Gaussian decay lies from the water's.
  relaxation,  ///< How far their Lorentzian width lies from what the water's suggests.
  none
};

/// A factor on the prior variance of each `Nuisance` and `ParameterGroup`, which follows the evidence (MacKay 1992).
class Strengths {
 public:
  static constexpr Index count = static_cast<Index>(ParameterGroup::none);

  /// The strengths start high, so that no early step is forced to explain an artefact by metabolites.
  Strengths() {
    logarithms_.fill(1);
    std::fill_n(logarithms_.begin(), Background::sources, 2);
    logarithms_[static_cast<Index>(ParameterGroup::field)] =
        7;  // The water's width counts only once the spectrum agrees.
  }

  /// A water scan that is wrong about the field is trusted less about the width too.
  double operator[](Index which) const {
    if (which == count) return 1;
    const double distrust = std::max(logarithms_[static_cast<Index>(ParameterGroup::field)] - 1, 0.0);
    return std::exp(logarithms_[which] + (which == static_cast<Index>(ParameterGroup::relaxation) ? distrust : 0));
  }

  /// At the most probable strength, the χ² that a term `explains` equals the degrees of freedom that it `takes`, but
  /// for the pull of its log-normal prior. This moves there, and gives the gain in χ².
  double update(Index which, double explains, double takes) {
    const double stiffness = 2 / std::pow(priors[which].sd, 2), offset = logarithms_[which] - priors[which].mean;
    double change = std::log((explains + 1) / (takes + 1));
    for (int newton = 0; newton < 6; ++newton) {
      const double shrunk = explains * std::exp(-change);
      change += std::clamp((shrunk - takes - stiffness * (offset + change)) / (shrunk + stiffness), -1.0, 1.0);
    }
    // The lineshape's strength is capped, since a very free lineshape could imitate a change of all amplitudes.
    if (which == static_cast<Index>(ParameterGroup::lineshape)) change = std::min(change, 2.5 - logarithms_[which]);
    logarithms_[which] += change;
    return (takes + stiffness) * change * change / 2;
  }

 private:
  struct Normal {
    double mean, sd;
  };
  // The priors of the logarithms, in the order of the enumerators.
  static constexpr std::array<Normal, count> priors{{
      {-3, 2.5},  // The rest of the macromolecules
      {-1, 2},    // Unfamiliar lines
      {0, 3},     // Lipids
      {-1, 4},    // Scalp fat
      {0, 2},     // Baseline
      {0, 3},     // Leftover water
      {0, 3},     // Receiver
      {0, 0.5},   // Offset
      {-1, 3},    // Co-edited lines
      {-5, 3},    // Subtracted scalp fat
      {-6, 3},    // Subtracted baseline
      {-2, 3},    // Subtracted water
      {-1, 2},    // Lineshape
      {0, 1.2},   // Tissue
      {0, 1.2},   // Response
      {-3, 3},    // The macromolecules' components
      {-2, 4},    // Free choline
      {-1, 2},    // Water suppression
      {-1, 2},    // Asymmetry
      {0, 3},     // Field
      {0, 2},     // Relaxation
  }};

  std::array<double, count> logarithms_{};
};

}  // namespace mcdrop::mrs
