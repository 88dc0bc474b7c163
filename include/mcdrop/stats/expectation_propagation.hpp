#pragma once

// The posterior of a vector with a Gaussian likelihood and independent priors of any shape, by expectation
// propagation (Minka 2001).

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/stats/gaussian.hpp"

namespace mcdrop {

/// A density that is a mixture of uniform ones.
struct UniformMixture {
  struct Component {
    double low, high, probability;
  };
  struct Product {
    double log_mass, mean, variance;
  };

  /// The mass and the moments of this density times a normal one.
  Product times_normal(double mean, double sd) const {
    // Far outside, the mass would underflow. The normal is brought nearer, and the cost of that is added back.
    constexpr double reach = 6;
    const double near = std::clamp(mean, std::ranges::min(components, {}, &Component::low).low - reach * sd,
                                   std::ranges::max(components, {}, &Component::high).high + reach * sd);
    const double beyond = std::abs(mean - near) / sd;
    double mass = 1e-300, first = 0, second = 0;     // Moments of the standardised variable.
    double edge = NAN, below_edge = 0, at_edge = 0;  // A component often starts where the last ended.
    for (const auto& [low, high, probability] : components) {
      const double a = (low - near) / sd, b = (high - near) / sd, height = probability / (high - low);
      if (a > 8 || b < -8) continue;
      if (a != edge) below_edge = normal_cdf(a), at_edge = normal_density(a);
      const double below_b = normal_cdf(b), inside = below_b - below_edge, at_a = at_edge, at_b = normal_density(b);
      edge = b, below_edge = below_b, at_edge = at_b;
      mass += height * inside;
      first += height * (at_a - at_b);
      second += height * (inside + a * at_a - b * at_b);
    }
    const double offset = first / mass;
    return {std::log(mass) - beyond * (reach + beyond / 2), near + sd * offset,
            sd * sd * std::max(second / mass - offset * offset, 1e-9)};
  }

  std::vector<Component> components;
};

struct Propagated {
  Gaussian posterior;
  double log_evidence = 0;  ///< The logarithm of the integral of likelihood times prior.
};

/// Each prior is replaced by the Gaussian factor that gives its variable the right posterior mean and variance.
Propagated propagate_expectations(const GaussianLikelihood& likelihood, const std::vector<UniformMixture>& priors,
                                  int sweeps = 3);

}  // namespace mcdrop

#ifndef MCDROP_PREBUILT
#include "mcdrop/stats/expectation_propagation_impl.hpp"
#endif
