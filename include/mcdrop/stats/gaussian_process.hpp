#pragma once

#include <Eigen/Cholesky>
#include <cmath>
#include <utility>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// For points in the unit cube, and values that are standardised.
struct GaussianProcessOptions {
  double length = 0.5;  ///< Of the Matérn 5/2 kernel.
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
    cholesky_.compute(covariance);
    weights_ = cholesky_.solve(centred / scale_);
    log_evidence_ = -weights_.dot(centred / scale_) / 2 - cholesky_.matrixLLT().diagonal().array().log().sum();
  }

  /// With the length and the noise, of a grid, that make the values most likely.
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

  /// Of the function itself, without an observation's error.
  Belief operator()(const Eigen::VectorXd& point) const {
    if (point.size() != points_.rows()) {
      fail<ShapeError>("Gaussian process: expected ", points_.rows(), " coordinates, got ", point.size());
    }
    const Eigen::VectorXd near = kernel(point);
    return {centre_ + scale_ * near.dot(weights_),
            scale_ * std::sqrt(std::max(1 - near.dot(cholesky_.solve(near)), 0.0))};
  }

 private:
  Eigen::VectorXd kernel(const Eigen::VectorXd& point) const {
    const Eigen::ArrayXd r = std::sqrt(5) / length_ * (points_.colwise() - point).colwise().norm().transpose();
    return (1 + r + r.square() / 3) * (-r).exp();
  }

  Eigen::MatrixXd points_;
  double length_, centre_ = 0, scale_ = 1, log_evidence_ = 0;
  Eigen::LLT<Eigen::MatrixXd> cholesky_;
  Eigen::VectorXd weights_;
};

}  // namespace mcdrop
