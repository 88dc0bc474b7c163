#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>

#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

inline double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }
inline double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

struct Gaussian {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;

  Eigen::VectorXd sd() const { return covariance.diagonal().cwiseSqrt(); }

  /// The distribution of `weights` times the variable.
  Gaussian mapped(const Eigen::MatrixXd& weights) const {
    return {product(weights, mean), product(product(weights, covariance), weights.transpose())};
  }

  /// To first order, the distribution of the variable divided by its element `k`.
  Gaussian over(Index k) const {
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Identity(mean.size(), mean.size());
    slopes.col(k) -= mean / mean[k];
    return {mean / mean[k], mapped(slopes / mean[k]).covariance};
  }
};

/// Proportional to exp(information · x − ½ xᵀ precision x).
struct GaussianLikelihood {
  Eigen::VectorXd information;
  Eigen::MatrixXd precision;

  /// The maximum, with the Cramér-Rao bound as its covariance.
  Gaussian peak() const {
    const Eigen::MatrixXd covariance = inverse_of(precision);
    return {product(covariance, information), covariance};
  }

  /// The likelihood when the data may also be off by a normal multiple of `error`.
  GaussianLikelihood blurred(const Eigen::VectorXd& error) const {
    const Eigen::VectorXd pull = product(precision, error);
    const double share = 1 / (1 + error.dot(pull));
    return {information - share * error.dot(information) * pull, precision - share * product(pull, pull.transpose())};
  }

  /// The logarithm of its mean under a prior.
  double log_evidence(const Gaussian& prior) const {
    const Eigen::MatrixXd prior_precision = inverse_of(prior.covariance);
    const Eigen::VectorXd pull = product(prior_precision, prior.mean);
    const GaussianLikelihood posterior{information + pull, precision + prior_precision};
    const auto log_root = [](const Eigen::MatrixXd& m) { return cholesky_factor(m).diagonal().array().log().sum(); };
    return (posterior.peak().mean.dot(posterior.information) - prior.mean.dot(pull)) / 2 + log_root(prior_precision) -
           log_root(posterior.precision);
  }
};

/// The values that lie `z` SDs out in gamma distributions with these moments. The cube root of such a variable is close
/// to normal (Wilson and Hilferty 1931).
inline Eigen::ArrayXd gamma_quantiles(const Gaussian& moments, double z) {
  const Eigen::ArrayXd mean = moments.mean.cwiseMax(moments.sd() / 2);
  const Eigen::ArrayXd root_sd = (moments.sd().array() / mean).max(1e-6) / 3;
  return mean * (1 - root_sd.square() + z * root_sd).max(0).cube();
}

/// The distribution of both, taken as independent.
inline Gaussian joined(const Gaussian& first, const Gaussian& second) {
  const Index size = first.mean.size(), more = second.mean.size();
  Gaussian both{Eigen::VectorXd(size + more), Eigen::MatrixXd::Zero(size + more, size + more)};
  both.mean << first.mean, second.mean;
  both.covariance.topLeftCorner(size, size) = first.covariance;
  both.covariance.bottomRightCorner(more, more) = second.covariance;
  return both;
}

}  // namespace mcdrop
