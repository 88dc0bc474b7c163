#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "mcdrop/mc/sampler.hpp"
#include "mcdrop/stats/moments.hpp"

namespace mcdrop {

template <class T>
struct Prediction {
  Tensor<T> mean;
  Tensor<T> variance;  ///< Of one pass.
};

inline void validate(const PredictOptions& options) {
  if (options.passes < 2) fail<ArgumentError>("expected at least 2 passes, for a variance, got ", options.passes);
  if (options.dropout) check_dropout_rate(*options.dropout);
}

/// Sees the output of one pass for one example. Calls never overlap, but come from several threads and in any order.
template <class T>
using SampleObserver = std::function<void(Index example, Index pass, std::span<const T> output)>;

/// Monte Carlo dropout (Gal and Ghahramani 2016): the mean and variance of the outputs over sampled networks.
/// `inputs` holds any number of examples. Memory does not grow with the number of passes.
template <Network Net>
Prediction<ScalarOf<Net>> predict(const Net& net, const Tensor<ScalarOf<Net>>& inputs,
                                  const PredictOptions& options = {},
                                  const SampleObserver<ScalarOf<Net>>& observe = {}) {
  using T = ScalarOf<Net>;
  validate(options);
  Sampler<Net> sampler(net, inputs, options);
  if (!sampler.varies() && options.dropout != 0.0) {
    fail<ArgumentError>(
        "predict: no dropout is active in this network, so every pass is the same and the variance ",
        "would be zero. Add a dropout layer or set a rate; evaluate() gives the output without dropout");
  }
  std::mutex observing;
  const Shape shape = sampler.output_shape().with_batch(inputs.shape().batch());
  Prediction<T> result{Tensor<T>(shape), Tensor<T>(shape)};
  sampler.for_each_group([&](const auto& group) {
    std::vector moments(sampler.workers(), Moments<BackendOf<Net>>(group.count * shape.example_size()));
    sampler.run(group, [&](int worker, Index pass, const T* outputs) {
      moments[worker].add(outputs);
      if (!observe) return;
      const std::scoped_lock lock(observing);
      sampler.show(group, pass, outputs, observe);
    });
    for (int worker = 1; worker < sampler.workers(); ++worker) moments[0].merge(moments[worker]);
    std::ranges::copy(moments[0].mean().values(), result.mean.example(group.first).data());
    std::ranges::copy(moments[0].variance(sampler.variance_divisor()).values(),
                      result.variance.example(group.first).data());
  });
  return result;
}

/// The output of every pass. Along the first axis, pass t of example n is at n * passes + t.
template <Network Net>
Tensor<ScalarOf<Net>> sample(const Net& net, const Tensor<ScalarOf<Net>>& inputs, const PredictOptions& options = {}) {
  using T = ScalarOf<Net>;
  if (options.passes < 1) fail<ArgumentError>("expected at least 1 pass, got ", options.passes);
  Sampler<Net> sampler(net, inputs, options);
  Tensor<T> result(sampler.output_shape().with_batch(inputs.shape().batch() * options.passes));
  const auto keep = [&](Index example, Index pass, std::span<const T> output) {
    std::ranges::copy(output, result.example(example * options.passes + pass).begin());
  };
  sampler.for_each_group([&](const auto& group) {
    sampler.run(group, [&](int, Index pass, const T* outputs) { sampler.show(group, pass, outputs, keep); });
  });
  return result;
}

/// The network's output with dropout off.
template <Network Net>
Tensor<ScalarOf<Net>> evaluate(const Net& net, const Tensor<ScalarOf<Net>>& inputs, int threads = 0) {
  return sample(net, inputs, {.passes = 1, .dropout = 0.0, .threads = threads});
}

}  // namespace mcdrop
