#pragma once

// The posterior of a vector with a Gaussian likelihood and independent priors of any shape, by expectation
// propagation (Minka 2001).

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/stats/gaussian.hpp"

namespace mcdrop {

/// A density that is a mixture of uniform ones.
struct UniformMixture {
  struct Piece {
    double low, high, probability;
  };
  struct Product {
    double log_mass, mean, variance;
  };

  /// This density times a normal one.
  Product times_normal(double mean, double sd) const {
    // Far outside, the mass would underflow. The normal is brought nearer, and the cost of that is added back.
    constexpr double reach = 6;
    const double near = std::clamp(mean, std::ranges::min(pieces, {}, &Piece::low).low - reach * sd,
                                   std::ranges::max(pieces, {}, &Piece::high).high + reach * sd);
    const double beyond = std::abs(mean - near) / sd;
    double mass = 1e-300, first = 0, second = 0;  // Moments of the standardised variable.
    for (const auto& [low, high, probability] : pieces) {
      const double a = (low - near) / sd, b = (high - near) / sd, height = probability / (high - low);
      if (a > 8 || b < -8) continue;
      const double inside = normal_cdf(b) - normal_cdf(a), at_a = normal_density(a), at_b = normal_density(b);
      mass += height * inside;
      first += height * (at_a - at_b);
      second += height * (inside + a * at_a - b * at_b);
    }
    const double offset = first / mass;
    return {std::log(mass) - beyond * (reach + beyond / 2), near + sd * offset,
            sd * sd * std::max(second / mass - offset * offset, 1e-9)};
  }

  std::vector<Piece> pieces;
};

struct Propagated {
  Gaussian posterior;
  double log_evidence = 0;  ///< Of the integral of likelihood times prior.
};

/// Each prior is stood in for by the Gaussian factor that gives its variable the right posterior mean and variance.
inline Propagated propagate_expectations(const GaussianLikelihood& likelihood,
                                         const std::vector<UniformMixture>& priors, int sweeps = 3) {
  const Index size = likelihood.information.size();
  if (std::ssize(priors) != size) fail<ShapeError>("expected ", size, " priors, one per variable, got ", priors.size());
  Eigen::VectorXd information = Eigen::VectorXd::Zero(size), precision = information;  // Of the stand-ins.
  Gaussian q = likelihood.peak();
  const auto without_stand_in = [&](Index k) {
    const double variance = 1 / (1 / q.covariance(k, k) - precision[k]);
    return std::pair{variance * (q.mean[k] / q.covariance(k, k) - information[k]), variance};
  };
  for (int step = 0; step < sweeps * size; ++step) {
    const Index k = step % size;
    const auto [mean, variance] = without_stand_in(k);
    const UniformMixture::Product wanted = priors[k].times_normal(mean, std::sqrt(variance));
    const double narrowed = std::min(wanted.variance, variance);  // A stand-in that widened could make q improper.
    precision[k] = 1 / narrowed - 1 / variance;
    information[k] = wanted.mean / narrowed - mean / variance;
    const Eigen::VectorXd slopes = q.covariance.col(k) / q.covariance(k, k);
    q.mean += (wanted.mean - q.mean[k]) * slopes;
    q.covariance.noalias() += ((narrowed - q.covariance(k, k)) * slopes) * slopes.transpose();
  }

  const auto log_partition = [](double mean, double variance) {
    return (mean * mean / variance + std::log(2 * std::numbers::pi * variance)) / 2;
  };
  const Eigen::LLT<Eigen::MatrixXd> cholesky(2 * std::numbers::pi * q.covariance);
  double log_evidence =
      q.mean.dot(likelihood.information + information) / 2 + cholesky.matrixLLT().diagonal().array().log().sum();
  for (Index k = 0; k < size; ++k) {
    const auto [mean, variance] = without_stand_in(k);
    log_evidence += priors[k].times_normal(mean, std::sqrt(variance)).log_mass + log_partition(mean, variance) -
                    log_partition(q.mean[k], q.covariance(k, k));
  }
  return {q, log_evidence};
}

}  // namespace mcdrop
