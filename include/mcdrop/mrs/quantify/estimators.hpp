#pragma once

#include "mcdrop/mrs/fit/analysis.hpp"
#include "mcdrop/mrs/quantify/model.hpp"

namespace mcdrop::mrs {

/// What an estimator makes of each reported quantity, before its interval is calibrated.
struct PointEstimates {
  Eigen::VectorXd values;
  Gaussian distribution;
};

/// The least relative error lies below the mean, by about variance / mean. The step is kept small beside the `usual`
/// amplitudes, so that it never hides a raised one, and the members of a sum then share that sum's estimate.
inline Eigen::VectorXd likeliest(const Eigen::ArrayXd& mean, const Eigen::ArrayXd& variance, const Reported& reported,
                                 const Eigen::VectorXd& usual) {
  const Eigen::ArrayXd typical = product(reported.weights, usual), positive = mean.max(1e-3 * typical);
  Eigen::VectorXd result = positive - (positive * variance / (positive.square() + variance)).min(typical / 4);
  for (Index sum = usual.size(); sum < result.size(); ++sum) {
    const Eigen::VectorXd members = reported.weights.row(sum).transpose().cwiseProduct(result.head(usual.size()));
    result.head(usual.size()) += (result[sum] / members.sum() - 1) * members;
  }
  return result;
}

/// One spectrum, as the fit and the network see it. The network's amplitudes are on the scale of the fit's.
struct JointAnalysis : Analysis {
  /// The network's answer is column `column` of `found`. The model must outlive the analysis.
  JointAnalysis(const Model& model, const Acquisition& acquisition, const Preprocessed& data,
                const NetworkPrediction& found, Index column = 0)
      : Analysis(analyse(model.fit_for(acquisition), data, *acquisition.mhz,
                         data.scale * found.amplitudes.col(column).head(model.bases.size()))),
        model(model),
        network(found.amplitudes.col(column) * data.scale / unit),
        network_sd(found.sd.col(column) * data.scale / unit),
        uncertainty_percent(found.uncertainty_percent.col(column)) {
    if (uncertainty_percent[model.reported.creatine] > model.intervals.most_uncertain) misfit = nothing_recognised;
  }

  PointEstimates estimates(Estimator estimator) const {
    if (!settled()) return {network, {network, network_sd.cwiseAbs2().asDiagonal()}};
    // The two see the same noise, so they are mixed and not multiplied, and where they disagree the mixture is wide.
    constexpr double trust_in_fit = 3;
    const Eigen::ArrayXd own = posterior.covariance.diagonal(), other = network_sd.cwiseAbs2();
    const Eigen::ArrayXd share = (estimator == Estimator::refined ? 1 : 0) * other / (other + own / trust_in_fit);
    const Eigen::ArrayXd gap = posterior.mean - network, mean = network.array() + share * gap;
    const Eigen::ArrayXd variance = share * own + (1 - share) * (other + share * gap.square());
    const Eigen::VectorXd stretch = (variance / own).sqrt();  // Only the fit knows the correlations.
    return {estimator == Estimator::refined
                ? likeliest(mean, variance, model.reported, usual_concentrations(model.bases.names))
                : network,
            {mean, stretch.asDiagonal() * posterior.covariance * stretch.asDiagonal()}};
  }

  const Model& model;
  Eigen::VectorXd network, network_sd, uncertainty_percent;
};

}  // namespace mcdrop::mrs
