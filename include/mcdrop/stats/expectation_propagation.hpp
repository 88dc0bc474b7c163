#pragma once

// The posterior of a vector with a Gaussian likelihood and independent priors of any shape, by expectation
// propagation (Minka 2001).

#include <algorithm>
#include <array>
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
    // Far outside the mixture, the mass would underflow. So the normal is moved nearer, and the log-mass is corrected
    // for the move.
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

/// The moments of the parts' mixture, each weighted by its evidence.
inline Gaussian blend(const std::vector<Propagated>& parts) {
  double best = -HUGE_VAL;
  for (const Propagated& part : parts) best = std::max(best, part.log_evidence);
  const Index size = parts.front().posterior.mean.size();
  Gaussian sum{Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Zero(size, size)};
  double total = 0;
  for (const auto& [part, log_evidence] : parts) {
    const double weight = std::exp(log_evidence - best);
    if (!(weight > 0)) continue;
    total += weight;
    sum.mean += weight * part.mean;
    sum.covariance += weight * (part.covariance + part.mean * part.mean.transpose());
  }
  sum.mean /= total;
  return {sum.mean, sum.covariance / total - sum.mean * sum.mean.transpose()};
}

/// A log-normal density, in ten uniform pieces.
inline UniformMixture log_normal(double median, double log_sd) {
  constexpr std::array edges{-3.0, -2.0, -1.3, -0.7, -0.2, 0.3, 0.8, 1.3, 1.8, 2.4, 3.2};
  UniformMixture density;
  for (std::size_t j = 1; j < edges.size(); ++j) {
    density.components.push_back({median * std::exp(log_sd * edges[j - 1]), median * std::exp(log_sd * edges[j]),
                                  normal_cdf(edges[j]) - normal_cdf(edges[j - 1])});
  }
  return density;
}

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/stats/expectation_propagation_impl.hpp"
#endif
