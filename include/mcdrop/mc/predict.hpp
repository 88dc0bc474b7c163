#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>

#include "mcdrop/mc/results.hpp"
#include "mcdrop/mc/sample.hpp"

namespace mcdrop {

/// Sees the output of one pass for one example. Calls never overlap, but come from several threads and in any order.
template <class T>
using SampleObserver = std::function<void(Index example, Index pass, std::span<const T> output)>;

namespace detail {

/// `predict` without windows. With the last dropout in closed form, or with `log_variance`, the second half of each
/// pass's channels holds a variance to add.
template <class T, class B>
Prediction<T> predict_whole(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
                            const WindowPlace& place, const SampleObserver<T>& observe) {
  Sampler<T, B> sampler(net, inputs, options, place, options.masks == Masks::orthogonal && !observe);
  sampler.expect_dropout("predict", bool(observe));
  const bool closed_form = sampler.runner().single().closed_form, has_noise = !options.log_variance.empty();
  const Shape shape = sampler.runner().single().own_shape.with_batch(inputs.examples());
  const Index size = shape.example_size();
  Prediction<T> result{Tensor<T>(shape), Tensor<T>(shape)};
  result.passes.resize(inputs.examples());
  if (options.standard_error) result.standard_error = Tensor<T>(shape);
  if (has_noise) result.epistemic = result.aleatoric = Tensor<T>(shape);
  const auto is_output = [=](Index i) { return i < size; };
  const auto finish = [&](Index example, const PassSummary& summary) {
    const Index first = example * size;
    result.passes[example] = summary.passes();
    for (Index i = 0; i < size; ++i) {
      const T own = T(summary.variance(i) + (closed_form ? summary.mean(size + i) : 0));
      result.mean[first + i] = T(summary.mean(i));
      result.variance[first + i] = own;
      if (!has_noise) continue;
      result.epistemic[first + i] = own;
      result.variance[first + i] += result.aleatoric[first + i] = T(summary.mean(size + i));
    }
    if (!options.standard_error) return;
    summary.standard_errors(is_output, [&](Index i, double error) { result.standard_error[first + i] = T(error); });
  };
  std::mutex observing;
  sampler.for_each_group([&](const auto& group) {
    const auto measure = [&](int, Index pass, const T* outputs, const auto& add) {
      add(outputs);
      if (!observe) return;
      const std::scoped_lock lock(observing);
      sampler.show(group, pass, outputs, [&](Index example, Index, std::span<const T> output) {
        observe(example, pass, output.first(size));
      });
    };
    sampler.summarise(group, sampler.output_shape().size(), measure, is_output, finish);
  });
  result.precision = sampler.precision();
  return result;
}

template <class T, class B>
Prediction<T> predict_in_windows(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs,
                                 const PredictOptions& options) {
  using Result = Prediction<T>;
  constexpr std::array maps{&Result::mean, &Result::variance, &Result::epistemic, &Result::aleatoric};
  Windowed<T, B> windowed(net, inputs, options);
  Result all;
  all.passes.resize(inputs.examples());
  windowed.for_each([&](const auto& window) {
    const Result part = predict_whole<T, B>(net, window.inputs, window.options, window.place, {});
    for (const auto map : maps) windowed.blend(window, part.*map, all.*map);
    windowed.blend_errors(window, part.standard_error, all.standard_error);
    all.passes[window.example] = std::max(all.passes[window.example], part.passes[0]);
    if (part.precision != Precision::fp32) all.precision = part.precision;
  });
  for (const auto map : maps) windowed.normalise(all.*map);
  windowed.normalise_errors(all.standard_error);
  return all;
}

template <class T, class B>
Prediction<T> predict(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& given,
                      const SampleObserver<T>& observe) {
  validate(given);
  inputs.check();
  const auto [options, calibration] = with_calibration(given, net.calibration());
  Prediction<T> result = options.window.empty() ? predict_whole(net, inputs, options, {}, observe)
                                                : predict_in_windows(net, inputs, options);
  result.calibration = calibration;
  if (observe && !options.window.empty()) {  // No window holds a whole pass, so those are made for the observer.
    const Tensor<T> passes = detail::sample(net, inputs, given).outputs;
    for (Index row = 0; row < passes.shape().batch(); ++row)
      observe(row / options.passes, row % options.passes, passes.example(row));
  }
  return result;
}

#ifdef MCDROP_COMPILED  // Then instances_impl.hpp compiles this once for the whole program.
extern template Prediction<float> predict(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                          const SampleObserver<float>&);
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

}  // namespace mcdrop
