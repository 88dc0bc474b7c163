#pragma once

#include <Eigen/Core>

#include "mcdrop/mc/predict.hpp"
#include "mcdrop/mrs/network.hpp"
#include "mcdrop/stats/uncertainty.hpp"

namespace mcdrop::mrs {

/// What Monte Carlo dropout says of some spectra, on the scale of the network's input. A column per spectrum.
struct Posterior {
  Eigen::MatrixXd mean, aleatoric_variance, epistemic_variance;  ///< Of the metabolite-only spectrum.
  Eigen::MatrixXd amplitudes, uncertainty_percent;               ///< A row per reported quantity.
};

/// Lee and Kim's estimator: the mean of the passes' spectra, regressed on the basis.
inline Posterior posterior(const SpectrumNetwork& network, const Tensor<float>& inputs, const PredictOptions& options) {
  validate(options);
  const Eigen::MatrixXd basis = network.basis();
  const Index points = basis.rows(), count = inputs.shape().batch();
  const Eigen::MatrixXd outputs = tensor_to_columns(sample(network, inputs, options));
  Eigen::MatrixXd mean(points, count), aleatoric(points, count), epistemic(points, count);
  for (Index i = 0; i < count; ++i) {
    const Eigen::MatrixXd spectra = outputs.block(0, i * options.passes, points, options.passes);
    mean.col(i) = spectra.rowwise().mean();
    epistemic.col(i) = epistemic_variance(spectra);
    aleatoric.col(i) = aleatoric_variance(outputs.block(points, i * options.passes, points, options.passes));
  }

  // What comes out negative is raised to a thousandth of the usual amplitude, so that every ratio exists.
  const Eigen::MatrixXd least = 1e-3 * network.units().replicate(1, count);
  const Eigen::MatrixXd& weights = network.reported().weights;
  const Eigen::MatrixXd amplitudes = weights * regress(basis, mean).cwiseMax(least).eval();
  const Eigen::MatrixXd two_sd = weights * two_sd_coefficients(basis, aleatoric + epistemic);
  return {mean, aleatoric, epistemic, amplitudes, percent_uncertainty(two_sd, amplitudes)};
}

}  // namespace mcdrop::mrs
