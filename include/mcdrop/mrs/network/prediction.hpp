#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>

#include "mcdrop/mc/predict.hpp"
#include "mcdrop/mrs/network/network.hpp"
#include "mcdrop/stats/uncertainty.hpp"

namespace mcdrop::mrs {

/// What Monte Carlo dropout says of some spectra, on the scale of the network's input. A column per spectrum.
struct Posterior {
  Eigen::MatrixXd mean, aleatoric_variance, epistemic_variance;  ///< Of the metabolite-only spectrum.
  Eigen::MatrixXd amplitudes, uncertainty_percent;               ///< A row per reported quantity.
  Eigen::MatrixXd sd;  ///< Of `amplitudes`, as the network predicts it. It is not calibrated.
};

/// The metabolites' amplitudes in mean spectra. What comes out negative is raised to a thousandth of the usual
/// amplitude, so that every ratio exists.
template <class B>
Eigen::MatrixXd amplitudes_in(const SpectrumNetworkOn<B>& network, const Eigen::MatrixXd& spectra) {
  return regress(network.basis(), spectra).cwiseMax(1e-3 * network.units().replicate(1, spectra.cols()));
}

/// Those of `posterior`, without the sums, in memory that does not grow with the passes. One pass is allowed.
template <class B>
Eigen::MatrixXd mean_amplitudes(const SpectrumNetworkOn<B>& network, const Tensor<float>& inputs,
                                const PredictOptions& options) {
  const Tensor<float> mean =
      options.passes == 1 ? sample(network, inputs, options) : predict(network, inputs, options).mean;
  return amplitudes_in(network, tensor_to_columns(mean).topRows(network.basis().rows()));
}

/// Lee and Kim's estimator: the mean of the passes' spectra, regressed on the basis.
template <class B>
Posterior posterior(const SpectrumNetworkOn<B>& network, const Tensor<float>& inputs, const PredictOptions& options) {
  validate(options);
  const Eigen::MatrixXd basis = network.basis();
  const Index points = basis.rows(), count = inputs.shape().batch();
  const Eigen::MatrixXd outputs = tensor_to_columns(sample(network, inputs, options));
  const Eigen::MatrixXd& weights = network.reported().weights;
  Eigen::MatrixXd errors(weights.rows(), count), mean(points, count), aleatoric(points, count),
      epistemic(points, count);
  for (Index i = 0; i < count; ++i) {
    const Eigen::MatrixXd spectra = outputs.block(0, i * options.passes, points, options.passes);
    mean.col(i) = spectra.rowwise().mean();
    epistemic.col(i) = epistemic_variance(spectra);
    aleatoric.col(i) = aleatoric_variance(outputs.block(points, i * options.passes, points, options.passes));
    errors.col(i) =
        outputs.bottomRows(errors.rows()).middleCols(i * options.passes, options.passes).array().exp().rowwise().mean();
  }

  const Eigen::MatrixXd amplitudes = weights * amplitudes_in(network, mean);
  const Eigen::MatrixXd two_sd = weights * two_sd_coefficients(basis, aleatoric + epistemic);
  const Eigen::VectorXd sd_per_error = std::sqrt(std::numbers::pi / 2) * weights * network.units();
  return {mean,
          aleatoric,
          epistemic,
          amplitudes,
          percent_uncertainty(two_sd, amplitudes),
          sd_per_error.asDiagonal() * errors};
}

}  // namespace mcdrop::mrs
