#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "mcdrop/graph/ops/softmax.hpp"
#include "mcdrop/mc/predict.hpp"
#include "mcdrop/stats/classification.hpp"

namespace mcdrop {

/// What turns logits into probabilities. Under `softmax` each position has one class, and a single channel stands for
/// two classes. Under `sigmoid` each channel is a class by itself, and classes may overlap.
enum class Activation { softmax, sigmoid };

namespace detail {

/// One pass's probabilities, and after them along the channels their entropies.
template <Variable V>
V probabilities_and_entropy(const V& outputs, Activation activation) {
  const V logits = clamp(outputs, -1e30, 1e30);  // An infinite one would make its term of the entropy 0 times infinity.
  if (activation == Activation::sigmoid) {
    const V against = -abs(logits);  // The log-odds of the less likely outcome, from which nothing cancels.
    return concatenate(sigmoid(logits), softplus(against) - against * sigmoid(against));
  }
  const V all = class_logits(logits);
  const V shifted = all - max(all, 1), exponentials = exp(shifted), total = sum(exponentials, 1),
          p = exponentials / total;
  return concatenate(p, log(total) - sum(p * shifted, 1));
}

/// Adds to each class's volume the positions where it is the most probable, or where its sigmoid is above one half.
template <class T>
void count_volumes(std::span<const T> logits, Index size, Activation activation, std::span<T> volumes) {
  const Index channels = std::ssize(logits) / size;
  if (activation == Activation::sigmoid || channels == 1) {
    const bool two_classes = std::ssize(volumes) > channels;
    for (Index c = 0; c < channels; ++c) {
      volumes[c + two_classes] = T(std::ranges::count_if(logits.subspan(c * size, size), [](T x) { return x > 0; }));
    }
    if (two_classes) volumes[0] = T(size) - volumes[1];
    return;
  }
  constexpr Index stretch = 1024;
  std::vector<Index> counts(channels);
  for (Index begin = 0; begin < size; begin += stretch) {
    const Index length = std::min(stretch, size - begin);
    std::array<T, stretch> best;
    std::array<int, stretch> winner{};
    std::copy_n(&logits[begin], length, best.begin());
    for (int c = 1; c < channels; ++c) {
      const T* row = &logits[c * size + begin];
      for (Index i = 0; i < length; ++i) {
        winner[i] = std::max(winner[i], row[i] > best[i] ? c : 0);
        best[i] = std::max(best[i], row[i]);
      }
    }
    for (int c = 0; c < channels; ++c) counts[c] += std::count(winner.begin(), winner.begin() + length, c);
  }
  std::ranges::copy(counts, volumes.begin());
}

/// Fills in the predictive entropy and the mutual information, which follow from the other members.
template <class T>
void complete_entropies(Classification<T>& result, Activation activation) {
  if (activation == Activation::softmax) {
    result.predictive_entropy = class_entropy(result.probabilities);
  } else {
    result.predictive_entropy = result.probabilities;
    for (T& p : result.predictive_entropy.values()) p = entropy_term(p) + entropy_term(1 - p);
  }
  Tensor<T>& information = result.mutual_information = result.predictive_entropy;
  for (Index i = 0, size = information.size(); i < size; ++i) {
    information[i] = std::max<T>(information[i] - result.expected_entropy[i], 0);
  }
}

template <class T, class B>
Classification<T> classify(const PreparedNetwork<T, B>& net, const Tensor<T>& inputs, const PredictOptions& options,
                           Activation activation) {
  validate(options);
  Sampler<T, B> sampler(net, inputs, options);
  sampler.expect_dropout("classify", true);
  // An output with no channel axis gets one here.
  const Shape logits = sampler.output_shape().with_channels(sampler.output_shape().channels());
  const Index examples = inputs.shape().batch(), size = logits.plane_size();
  const Index classes = activation == Activation::softmax ? std::max<Index>(logits.channels(), 2) : logits.channels();
  const Shape by_class = logits.with_batch(examples).with_channels(classes);
  const Shape entropies = by_class.with_channels(activation == Activation::softmax ? 1 : classes);
  Classification<T> result{Tensor<T>(by_class), {}, Tensor<T>(entropies), {}, Tensor<T>(by_class)};
  if (logits.spatial_rank() > 0) result.volumes = Tensor<T>({examples, options.passes, classes});

  const PreparedNetwork<T, B> head(
      [=](const Var<T, B>& x, const Pass&) { return probabilities_and_entropy(x, activation); });
  const double share = 1 / sampler.runner().variance_divisor();
  sampler.for_each_group([&](const auto& group) {
    const auto planned = head.planned({logits.with_batch(group.count)});
    const Index each = planned->output_shape().example_size(), split = classes * size;
    GroupMoments<B> moments(sampler.workers(), group.count * each);
    sampler.run(group, [&](int worker, Index pass, const T* outputs) {
      Run<T, B> run(planned->plan, sampler.runner().buffers(worker));
      run.feed(outputs);
      run.hoist();
      moments.add(worker, run.result().data());
      if (result.volumes.empty()) return;
      sampler.show(group, pass, outputs, [&](Index example, Index, std::span<const T> output) {
        count_volumes(output, size, activation, result.volumes.example(example).subspan(pass * classes, classes));
      });
    });
    moments.read([&](std::span<const double> means, std::span<const double> squares) {
      for (Index n = 0; n < group.count; ++n) {
        const auto part = [&](std::span<const double> all) { return all.subspan(n * each, split); };
        std::ranges::copy(part(means), result.probabilities.example(group.first + n).begin());
        std::ranges::transform(part(squares), result.variance.example(group.first + n).begin(),
                               [&](double sum) { return T(sum * share); });
        std::ranges::copy(means.subspan(n * each + split, each - split),
                          result.expected_entropy.example(group.first + n).begin());
      }
    });
  });
  complete_entropies(result, activation);
  result.precision = sampler.precision();
  return result;
}

#ifdef MCDROP_COMPILED  // Then cmake/prediction.cpp compiles this once for the whole program.
extern template Classification<float> classify(const PreparedNetwork<>&, const Tensor<float>&, const PredictOptions&,
                                               Activation);
#endif

}  // namespace detail

/// Monte Carlo dropout for a network that gives logits along its channels.
template <Network Net>
Classification<ScalarOf<Net>> classify(const Net& net, const Tensor<ScalarOf<Net>>& inputs,
                                       const PredictOptions& options = {},
                                       Activation activation = Activation::softmax) {
  return detail::classify(detail::prepared(net), inputs, options, activation);
}

}  // namespace mcdrop
