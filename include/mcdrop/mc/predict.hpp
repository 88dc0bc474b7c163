#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>

#include "mcdrop/mc/group_moments.hpp"
#include "mcdrop/mc/results.hpp"
#include "mcdrop/mc/sampler.hpp"

namespace mcdrop {

/// Sees the output of one pass for one example. Calls never overlap, but come from several threads and in any order.
template <class T>
using SampleObserver = std::function<void(Index example, Index pass, std::span<const T> output)>;

/// The output of every pass. Along the first axis, pass t of example n is at n * passes + t.
template <class T>
struct Samples {
  Tensor<T> outputs;
  Precision precision;
};

namespace detail {

template <class T, class B>
Prediction<T> predict(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
                      const SampleObserver<T>& observe) {
  validate(options);
  Sampler<T, B> sampler(net, inputs, options, options.masks == Masks::orthogonal && !observe);
  sampler.expect_dropout("predict", bool(observe));
  const bool closed_form = sampler.runner().single().closed_form;
  const Shape output = sampler.output_shape();
  const Shape shape =
      (closed_form ? output.with_channels(output.channels() / 2) : output).with_batch(inputs.examples());
  const Index size = shape.example_size();
  const double share = 1 / sampler.runner().variance_divisor();
  Prediction<T> result{Tensor<T>(shape), Tensor<T>(shape)};
  std::mutex observing;
  sampler.for_each_group([&](const auto& group) {
    GroupMoments<B> moments(sampler.workers(), group.count * output.size());
    sampler.run(group, [&](int worker, Index pass, const T* outputs) {
      moments.add(worker, outputs);
      if (!observe) return;
      const std::scoped_lock lock(observing);
      sampler.show(group, pass, outputs, observe);
    });
    moments.read([&](std::span<const double> means, std::span<const double> squares) {
      for (Index n = 0; n < group.count; ++n) {
        T *mean = result.mean.example(group.first + n).data(),
          *variance = result.variance.example(group.first + n).data();
        for (Index i = 0, at = n * output.size(); i < size; ++i, ++at) {
          mean[i] = T(means[at]);
          variance[i] = T(squares[at] * share + (closed_form ? means[at + size] : 0));
        }
      }
    });
  });
  result.precision = sampler.precision();
  return result;
}

template <class T, class B>
Samples<T> sample(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options) {
  if (options.passes < 1) fail<ArgumentError>("expected at least 1 pass, got ", options.passes);
  const Index rows = Shape{inputs.examples(), options.passes}.size();
  Sampler<T, B> sampler(net, inputs, options);
  Tensor<T> result(sampler.output_shape().with_batch(rows));
  const auto keep = [&](Index example, Index pass, std::span<const T> output) {
    std::ranges::copy(output, result.example(example * options.passes + pass).begin());
  };
  sampler.for_each_group([&](const auto& group) {
    sampler.run(group, [&](int, Index pass, const T* outputs) { sampler.show(group, pass, outputs, keep); });
  });
  return {std::move(result), sampler.precision()};
}

#ifdef MCDROP_COMPILED  // Then cmake/prediction.cpp compiles these once for the whole program.
extern template Prediction<float> predict(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                          const SampleObserver<float>&);
extern template Samples<float> sample(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&);
#endif

}  // namespace detail

/// Monte Carlo dropout (Gal and Ghahramani 2016): the mean and variance of the outputs over sampled networks.
/// `inputs` holds any number of examples. Memory does not grow with the number of passes.
template <Network Net>
Prediction<ScalarOf<Net>> predict(const Net& net, const Inputs<ScalarOf<Net>>& inputs,
                                  const PredictOptions& options = {},
                                  const SampleObserver<ScalarOf<Net>>& observe = {}) {
  return detail::predict(detail::prepared(net), inputs, options, observe);
}

/// The output of every pass, with the precision that they ran in.
template <Network Net>
Samples<ScalarOf<Net>> samples_of(const Net& net, const Inputs<ScalarOf<Net>>& inputs,
                                  const PredictOptions& options = {}) {
  return detail::sample(detail::prepared(net), inputs, options);
}

/// The output of every pass. Along the first axis, pass t of example n is at n * passes + t.
template <Network Net>
Tensor<ScalarOf<Net>> sample(const Net& net, const Inputs<ScalarOf<Net>>& inputs, const PredictOptions& options = {}) {
  return samples_of(net, inputs, options).outputs;
}

/// The network's output with dropout off, in fp32. The options that concern passes and masks are ignored.
template <Network Net>
Tensor<ScalarOf<Net>> evaluate(const Net& net, const Inputs<ScalarOf<Net>>& inputs, PredictOptions options) {
  options.passes = 1;
  options.dropout = 0.0;
  options.rates = {};
  options.last_layers = {};
  return sample(net, inputs, options);
}

template <Network Net>
Tensor<ScalarOf<Net>> evaluate(const Net& net, const Inputs<ScalarOf<Net>>& inputs, int threads = 0) {
  return evaluate(net, inputs, {.threads = threads});
}

}  // namespace mcdrop
