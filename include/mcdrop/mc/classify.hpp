#pragma once

#include <algorithm>
#include <utility>

#include "mcdrop/graph/ops/softmax.hpp"
#include "mcdrop/mc/predict.hpp"
#include "mcdrop/stats/classification.hpp"

namespace mcdrop {

/// The entropies have one channel, and are in nats.
template <class T>
struct Classification {
  Tensor<T> probabilities;       ///< The mean over the passes.
  Tensor<T> predictive_entropy;  ///< Of that mean: all the uncertainty.
  Tensor<T> expected_entropy;    ///< The mean of each pass's: what the data leaves open.
  Tensor<T> mutual_information;  ///< Their difference (BALD, Houlsby et al. 2011): what the network is unsure of.
};

/// Monte Carlo dropout for a network that gives logits along its channels. One channel stands for two classes.
template <Network Net>
Classification<ScalarOf<Net>> classify(const Net& net, const Tensor<ScalarOf<Net>>& inputs,
                                       const PredictOptions& options = {}) {
  using T = ScalarOf<Net>;
  const auto p_and_p_log_p = [&](const VarOf<Net>& x, const Pass& pass) {
    const auto log_p = log_probabilities(call(net, x, pass)), p = exp(log_p);
    return concatenate(p, p * log_p);
  };
  const Tensor<T> means = predict(p_and_p_log_p, inputs, options).mean;
  const auto half = [&](Index which) {
    Tensor<T> part(means.shape().with_channels(means.shape().channels() / 2));
    const Index size = part.shape().example_size();
    for (Index n = 0; n < part.shape().batch(); ++n) {
      std::ranges::copy(means.example(n).subspan(which * size, size), part.example(n).begin());
    }
    return part;
  };

  Tensor<T> probabilities = half(0), predictive = class_entropy(probabilities);
  Tensor<T> expected = sum_channels(half(1), [](T p_log_p) { return -p_log_p; }), information = predictive;
  for (Index i = 0; i < information.size(); ++i) information[i] = std::max<T>(information[i] - expected[i], 0);
  return {std::move(probabilities), std::move(predictive), std::move(expected), std::move(information)};
}

}  // namespace mcdrop
