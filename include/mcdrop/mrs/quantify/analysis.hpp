#pragma once

#include <algorithm>
#include <vector>

#include "mcdrop/mrs/fit/fit.hpp"
#include "mcdrop/mrs/network/prediction.hpp"
#include "mcdrop/mrs/signal/quality.hpp"

namespace mcdrop::mrs {

/// What an estimator makes of each reported quantity, before calibration.
struct Opinion {
  Eigen::VectorXd estimates;
  Gaussian amplitudes;
};

/// One spectrum, as the network and the fit see it. The network's answer starts the fit and sets its scale: amplitudes
/// here are in mM of a usual brain, and `unit()` turns them into the input's units.
class Analysis {
 public:
  /// The network's answer is column `column` of `found`. The model and the data must outlive the analysis.
  Analysis(const Model& model, double mhz, const Preprocessed& data, const Posterior& found, Index column = 0)
      : data_(data),
        mhz_(mhz),
        uncertainty_percent_(found.uncertainty_percent.col(column)),
        reported_(model.network.reported()),
        usual_(reported_.weights * usual_concentrations(model.bases.names)),
        unit_(data.scale * found.amplitudes.col(column).head(model.bases.size()).sum() /
              usual_.head(model.bases.size()).sum()),
        network_(found.amplitudes.col(column) * data.scale / unit_),
        network_sd_(found.sd.col(column) * data.scale / unit_),
        measured_(data.fid / unit_),
        // A spectrum without noise still needs a weight. This one gives a usual brain an SNR of about 1,500.
        noise_(std::max(noise_sd(measured_, model.bases.grid, data.recorded), 0.25)),
        fit_({model, mhz, network_.head(model.bases.size()), data.recorded},
             stacked(model.bases.grid.window(measured_)), noise_),
        likelihood_(fit_.likelihood()),
        posterior_(model.prior.posterior(likelihood_, fit_.state().x.head(model.bases.size()))) {}

  const Model& model() const { return fit_.signal().model(); }
  const Preprocessed& data() const { return data_; }
  double mhz() const { return mhz_; }
  const Eigen::VectorXd& uncertainty_percent() const { return uncertainty_percent_; }
  const Fit& fit() const { return fit_; }
  const Signal& measured() const { return measured_; }
  double unit() const { return unit_; }
  double noise() const { return noise_; }

  /// False where the fit has broken down, which leaves only the network.
  bool settled() const { return posterior_.mean.allFinite() && posterior_.sd().allFinite(); }

  Opinion opinion(Estimator estimator) const {
    if (!settled()) return {network_, {network_, network_sd_.cwiseAbs2().asDiagonal()}};
    const Gaussian fitted = posterior_.mapped(reported_.weights);
    // The two see the same noise, so they are mixed and not multiplied, and where they disagree the mixture is wide.
    constexpr double trust_in_fit = 3;
    const Eigen::ArrayXd own = fitted.covariance.diagonal(), other = network_sd_.cwiseAbs2();
    const Eigen::ArrayXd share = (estimator == Estimator::refined ? 1 : 0) * other / (other + own / trust_in_fit);
    const Eigen::ArrayXd gap = fitted.mean - network_, mean = network_.array() + share * gap;
    const Eigen::ArrayXd variance = share * own + (1 - share) * (other + share * gap.square());
    const Eigen::VectorXd stretch = (variance / own).sqrt();  // Only the fit knows the correlations.
    return {estimator == Estimator::refined ? likeliest(mean, variance) : network_,
            {mean, stretch.asDiagonal() * fitted.covariance * stretch.asDiagonal()}};
  }

  Gaussian prior_free() const { return fit_.prior_free().mapped(reported_.weights); }

  /// The share of a true change in each quantity that the posterior's mean would miss, from 0 to 1. Under any prior,
  /// that mean's derivative by the truth is the posterior's covariance times the likelihood's precision.
  Eigen::VectorXd shrinkage() const {
    const Eigen::MatrixXd changes = reported_.weights * posterior_.mean.asDiagonal();
    const Eigen::MatrixXd seen = reported_.weights * posterior_.covariance * likelihood_.precision;
    return (1 - seen.cwiseProduct(changes).rowwise().sum().array() / changes.rowwise().sum().array()).max(0).min(1);
  }

  /// The χ² by which the spectrum objects to the nearest brain.
  double conflict() const {
    const Eigen::VectorXd gap = likelihood_.peak().mean - posterior_.mean;
    return gap.dot(likelihood_.precision * gap);
  }

 private:
  /// The least relative error lies below the mean, by about variance / mean. The step is kept small beside the usual
  /// concentration, so that it never hides a raised one, and the members of a sum then share that sum's estimate.
  Eigen::VectorXd likeliest(const Eigen::ArrayXd& mean, const Eigen::ArrayXd& variance) const {
    const Eigen::ArrayXd positive = mean.max(1e-3 * usual_.array());
    Eigen::VectorXd result = positive - (positive * variance / (positive.square() + variance)).min(usual_.array() / 4);
    const Index metabolites = reported_.weights.cols();
    for (Index sum = metabolites; sum < result.size(); ++sum) {
      const Eigen::VectorXd members = reported_.weights.row(sum).transpose().cwiseProduct(result.head(metabolites));
      result.head(metabolites) += (result[sum] / members.sum() - 1) * members;
    }
    return result;
  }

  const Preprocessed& data_;
  double mhz_;
  Eigen::VectorXd uncertainty_percent_;
  const Reported& reported_;
  Eigen::VectorXd usual_;
  double unit_;
  Eigen::VectorXd network_, network_sd_;
  Signal measured_;
  double noise_;
  Fit fit_;
  GaussianLikelihood likelihood_;
  Gaussian posterior_;  // Of the metabolites, under the model's prior.
};

}  // namespace mcdrop::mrs
