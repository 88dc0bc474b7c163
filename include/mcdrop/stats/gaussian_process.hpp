#pragma once

#include <Eigen/Core>
#include <cmath>
#include <utility>

#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop {

/// The defaults suit points in the unit cube, and values that are standardised.
struct GaussianProcessOptions {
  double length = 0.5;  ///< The length scale of the Matérn 5/2 kernel.
  double noise = 1e-3;  ///< The variance of an observation's error.
};

/// Gaussian process regression (Rasmussen and Williams 2006, algorithm 2.1). A point is a column.
class GaussianProcess {
 public:
  struct Belief {
    double mean, sd;
  };

  GaussianProcess(Eigen::MatrixXd points, const Eigen::VectorXd& values, const GaussianProcessOptions& options)
      : points_(std::move(points)), length_(options.length) {
    if (values.size() == 0 || values.size() != points_.cols() || !values.allFinite()) {
      fail<ArgumentError>("Gaussian process: expected a finite value for each of ", points_.cols(), " points");
    }
    if (!(options.length > 0 && options.noise > 0)) {
      fail<ArgumentError>("Gaussian process: expected a positive length and noise, got ", options.length, " and ",
                          options.noise);
    }
    centre_ = values.mean();
    const Eigen::VectorXd centred = values.array() - centre_;
    if (centred.norm() > 0) scale_ = centred.norm() / std::sqrt(values.size());
    Eigen::MatrixXd covariance = options.noise * Eigen::MatrixXd::Identity(values.size(), values.size());
    for (Index j = 0; j < values.size(); ++j) covariance.col(j) += kernel(points_.col(j));
    precision_ = inverse_of(covariance);
    weights_ = product(precision_, centred / scale_);
    log_evidence_ = -weights_.dot(centred / scale_) / 2 - cholesky_factor(covariance).diagonal().array().log().sum();
  }

  /// Tries a grid of lengths and noises, and gives the process under which the values are most likely.
  static GaussianProcess fitted(const Eigen::MatrixXd& points, const Eigen::VectorXd& values) {
    GaussianProcess best(points, values, {});
    for (const double length : {0.15, 0.25, 0.4, 0.6, 1.0, 1.6}) {
      for (const double noise : {1e-6, 1e-3, 0.03, 0.2}) {
        GaussianProcess other(points, values, {length, noise});
        if (other.log_evidence_ > best.log_evidence_) best = std::move(other);
      }
    }
    return best;
  }

  /// The mean and SD of the function itself at a point, without an observation's error.
  Belief operator()(const Eigen::VectorXd& point) const {
    if (point.size() != points_.rows()) {
      fail<ShapeError>("Gaussian process: expected ", points_.rows(), " coordinates, got ", point.size());
    }
    const Eigen::VectorXd near = kernel(point);
    return {centre_ + scale_ * near.dot(weights_),
            scale_ * std::sqrt(std::max(1 - near.dot(product(precision_, near).col(0)), 0.0))};
  }

 private:
  Eigen::VectorXd kernel(const Eigen::VectorXd& point) const {
    const Eigen::ArrayXd r = std::sqrt(5) / length_ * (points_.colwise() - point).colwise().norm().transpose();
    return (1 + r + r.square() / 3) * (-r).exp();
  }

  Eigen::MatrixXd points_;
  double length_, centre_ = 0, scale_ = 1, log_evidence_ = 0;
  Eigen::MatrixXd precision_;
  Eigen::VectorXd weights_;
};

}  // namespace mcdrop
