#pragma once

#include <numbers>
#include <utility>

#include "mcdrop/stats/expectation_propagation.hpp"

namespace mcdrop {

MCDROP_DEFINITION Propagated propagate_expectations(const GaussianLikelihood& likelihood,
                                                    const std::vector<UniformMixture>& priors, int sweeps) {
  const Index size = likelihood.information.size();
  if (std::ssize(priors) != size) fail<ShapeError>("expected ", size, " priors, one per variable, got ", priors.size());
  // The Gaussian factors' parameters.
  Eigen::VectorXd information = Eigen::VectorXd::Zero(size), precision = information;
  Gaussian q = likelihood.peak();
  const auto cavity = [&](Index k) {
    const double variance = 1 / (1 / q.covariance(k, k) - precision[k]);
    return std::pair{variance * (q.mean[k] / q.covariance(k, k) - information[k]), variance};
  };
  for (int step = 0; step < sweeps * size; ++step) {
    const Index k = step % size;
    const auto [mean, variance] = cavity(k);
    const UniformMixture::Product wanted = priors[k].times_normal(mean, std::sqrt(variance));
    const double narrowed = std::min(wanted.variance, variance);  // A factor that widened could make q improper.
    precision[k] = 1 / narrowed - 1 / variance;
    information[k] = wanted.mean / narrowed - mean / variance;
    const Eigen::VectorXd slopes = q.covariance.col(k) / q.covariance(k, k);
    q.mean += (wanted.mean - q.mean[k]) * slopes;
    q.covariance.noalias() += ((narrowed - q.covariance(k, k)) * slopes) * slopes.transpose();
  }

  const auto log_partition = [](double mean, double variance) {
    return (mean * mean / variance + std::log(2 * std::numbers::pi * variance)) / 2;
  };
  const Eigen::MatrixXd root = cholesky_factor(2 * std::numbers::pi * q.covariance);
  double log_evidence = q.mean.dot(likelihood.information + information) / 2 + root.diagonal().array().log().sum();
  for (Index k = 0; k < size; ++k) {
    const auto [mean, variance] = cavity(k);
    log_evidence += priors[k].times_normal(mean, std::sqrt(variance)).log_mass + log_partition(mean, variance) -
                    log_partition(q.mean[k], q.covariance(k, k));
  }
  return {q, log_evidence};
}

}  // namespace mcdrop
