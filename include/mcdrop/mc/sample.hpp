#pragma once

// The outputs themselves: those of every pass, and that with dropout off.

#include <algorithm>
#include <span>

#include "mcdrop/mc/windowed.hpp"

namespace mcdrop {

/// The output of every pass. Along the first axis, pass t of example n is at n * passes + t.
template <class T>
struct Samples {
  Tensor<T> outputs;
  Precision precision = Precision::fp32;
};

namespace detail {

template <class T, class B>
Samples<T> sample_whole(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
                        const WindowPlace& place) {
  const Index rows = Shape{inputs.examples(), options.passes}.size();
  Sampler<T, B> sampler(net, inputs, options, place);
  Tensor<T> result(sampler.output_shape().with_batch(rows));
  const auto keep = [&](Index example, Index pass, std::span<const T> output) {
    std::ranges::copy(output, result.example(example * options.passes + pass).begin());
  };
  sampler.for_each_group([&](const auto& group) {
    sampler.run(group, [&](int, Index pass, const T* outputs) { sampler.show(group, pass, outputs, keep); });
  });
  return {std::move(result), sampler.precision()};
}

/// `sample` in sliding windows. If each window drops its own elements, blending passes would shrink their noise. So
/// only the means are blended, and each position takes its deviations from one window. With independent masks, all
/// windows share one mask and whole passes are blended, as is usual in PyTorch.
template <class T, class B>
Samples<T> sample_in_windows(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options) {
  Windowed<T, B> windowed(net, inputs, options);
  const bool apart = windowed.drops_elements() && options.masks == Masks::orthogonal;
  Samples<T> all;
  Tensor<T> means;
  windowed.for_each([&](const auto& window) {
    Samples<T> part = sample_whole(net, window.inputs, window.options, apart ? window.place : WindowPlace{});
    if (part.precision != Precision::fp32) all.precision = part.precision;
    if (!apart) return windowed.blend(window, part.outputs, all.outputs);
    Tensor<T> mean(part.outputs.shape().with_batch(1));
    for (Index i = 0; i < part.outputs.size(); ++i) mean[i % mean.size()] += part.outputs[i] / T(options.passes);
    for (Index i = 0; i < part.outputs.size(); ++i) part.outputs[i] -= mean[i % mean.size()];
    windowed.blend(window, mean, means);
    windowed.add(window, part.outputs, all.outputs,
                 [&](T value, Index at) { return window.place.owned[at] ? value : 0; });
  });
  windowed.normalise(apart ? means : all.outputs);
  for (Index row = 0; apart && row < all.outputs.shape().batch(); ++row) {
    const std::span<T> output = all.outputs.example(row);
    std::ranges::transform(output, means.example(row / options.passes), output.begin(), std::plus());
  }
  return all;
}

template <class T, class B>
Samples<T> sample(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& given) {
  if (given.passes < 1) fail<ArgumentError>("expected at least 1 pass, got ", given.passes);
  if (given.until) fail<ArgumentError>("sample gives every pass, and so takes no `until`");
  inputs.check();
  PredictOptions options = with_calibration(given, net.calibration()).first;
  options.log_variance.clear();
  return options.window.empty() ? sample_whole(net, inputs, options, {}) : sample_in_windows(net, inputs, options);
}

#ifdef MCDROP_COMPILED  // Then instances_impl.hpp compiles this once for the whole program.
extern template Samples<float> sample(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&);
#endif

}  // namespace detail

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
  options.until = {};
  return sample(net, inputs, options);
}

template <Network Net>
Tensor<ScalarOf<Net>> evaluate(const Net& net, const Inputs<ScalarOf<Net>>& inputs, int threads = 0) {
  return evaluate(net, inputs, {.threads = threads});
}

}  // namespace mcdrop
