#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "mcdrop/mrs/network/on_device.hpp"
#include "mcdrop/mrs/network/trained_network.hpp"
#include "mcdrop/stats/uncertainty.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION TrainedNetwork::TrainedNetwork(const TrainingRecipe& recipe, const BasisSet& bases, Archive weights)
    : architecture_(recipe.architecture),
      head_(recipe.head),
      weights_(std::move(weights)),
      sums_(Reported(bases.names).weights) {
  run_on<Cpu>(bases);
  units_ = tensor_to_columns(weights_.tensors.at("units"));
  if (!(units_.minCoeff() > 0)) fail<FileError>("units holds zeros: the file is damaged");
  basis_ = tensor_to_columns(weights_.tensors.at("patterns")).transpose() * units_.cwiseInverse().asDiagonal();
}

MCDROP_DEFINITION Eigen::MatrixXd TrainedNetwork::amplitudes_in(const Eigen::MatrixXd& spectra) const {
  return regress(basis_, spectra).cwiseMax(1e-3 * units_.replicate(1, spectra.cols()));
}

MCDROP_DEFINITION Eigen::MatrixXd TrainedNetwork::amplitudes(const Tensor<float>& inputs,
                                                             const Sampling& sampling) const {
  constexpr Index chunk = 64;
  Eigen::MatrixXd means(basis_.rows(), inputs.shape().batch());
  for (Index first = 0; first < means.cols(); first += chunk) {
    const Shape shape = inputs.shape().with_batch(std::min(chunk, means.cols() - first));
    const Eigen::MatrixXd outputs = tensor_to_columns(
        sample_({shape, inputs.values().subspan(first * shape.example_size(), shape.size())}, sampling));
    for (Index i = 0; i < shape.batch(); ++i) {
      means.col(first + i) = outputs.block(0, i * sampling.passes, means.rows(), sampling.passes).rowwise().mean();
    }
  }
  return amplitudes_in(means);
}

MCDROP_DEFINITION NetworkPrediction TrainedNetwork::predict(const Tensor<float>& inputs,
                                                            const Sampling& sampling) const {
  const Index points = basis_.rows(), count = inputs.shape().batch();
  const Eigen::MatrixXd outputs = tensor_to_columns(sample_(inputs, sampling));
  Eigen::MatrixXd mean(points, count), aleatoric(points, count), epistemic(points, count);
  for (Index i = 0; i < count; ++i) {
    const Eigen::MatrixXd spectra = outputs.block(0, i * sampling.passes, points, sampling.passes);
    mean.col(i) = spectra.rowwise().mean();
    epistemic.col(i) = epistemic_variance(spectra);
    aleatoric.col(i) = aleatoric_variance(outputs.block(points, i * sampling.passes, points, sampling.passes));
  }

  const Eigen::MatrixXd amplitudes = product(sums_, amplitudes_in(mean));
  const Eigen::MatrixXd two_sd = product(sums_, two_sd_coefficients(basis_, aleatoric + epistemic));
  return {mean, aleatoric, epistemic, amplitudes, percent_uncertainty(two_sd, amplitudes)};
}

#ifdef MCDROP_MRS_COMPILED
template void TrainedNetwork::run_on<Cpu>(const BasisSet&);
template TrainedNetwork train_network<Cpu>(const BasisSet&, const TrainingRecipe&, TrainOptions);
#endif

}  // namespace mcdrop::mrs
