#pragma once

#include <algorithm>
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

/// Monte Carlo dropout (Gal and Ghahramani 2016): the mean and variance of the outputs over sampled networks.
/// `inputs` holds any number of examples. Memory does not grow with the number of passes.
template <Network Net>
Prediction<ScalarOf<Net>> predict(const Net& net, const Tensor<ScalarOf<Net>>& inputs,
                                  const PredictOptions& options = {}) {
  using T = ScalarOf<Net>;
  validate(options);
  Sampler<Net> sampler(net, inputs, options);
  const Shape shape = sampler.output_shape().with_batch(inputs.shape().batch());
  Prediction<T> result{Tensor<T>(shape), Tensor<T>(shape)};
  sampler.for_each_group([&](const auto& group) {
    std::vector moments(sampler.workers(), Moments<BackendOf<Net>>(group.count * shape.example_size()));
    sampler.run(group, [&](int worker, Index, const T* outputs) { moments[worker].add(outputs); });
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
  const Index size = result.shape().example_size();
  sampler.for_each_group([&](const auto& group) {
    sampler.run(group, [&](int, Index pass, const T* outputs) {
      for (Index n = 0; n < group.count; ++n) {
        T* row = result.example((group.first + n) * options.passes + pass).data();
        BackendOf<Net>::Memory::download(outputs + n * size, row, size);
      }
    });
  });
  return result;
}

/// The network's output with dropout off.
template <Network Net>
Tensor<ScalarOf<Net>> evaluate(const Net& net, const Tensor<ScalarOf<Net>>& inputs, int threads = 0) {
  return sample(net, inputs, {.passes = 1, .dropout = 0.0, .threads = threads});
}

}  // namespace mcdrop
