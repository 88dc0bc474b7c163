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

/// An example's output as (everything before the classes, classes, everything after them), and its results' shapes.
class ClassLayout {
 public:
  ClassLayout(const Shape& output, const ClassScores& scores, std::optional<Index> chosen) : shape_(output) {
    if (chosen) {
      axis_ = output.axis(*chosen);
      if (axis_ == 0) fail<ArgumentError>("axis: expected an axis of classes, got that of the examples");
      return;
    }
    for (Index axis = 1; scores.axis && axis < output.rank(); ++axis) {
      if (AxisInMemory::of(output, axis) != *scores.axis) continue;
      axis_ = axis;
      return;
    }
    // An output whose one channel was squeezed away gets it back.
    if (output.rank() == 1 || (scores.axis && scores.axis->size == 1 && output.channels() > 1)) {
      shape_ = with_rank(output, output.rank() + 1);
    }
  }

  Index channels() const { return shape_[axis_]; }
  Shape in_three() const { return around(shape_, axis_, axis_); }
  bool has_positions() const { return shape_.rank() > 2; }
  Shape with(Index examples, Index channels) const { return shape_.with_batch(examples).with(axis_, channels); }

 private:
  Shape shape_;
  Index axis_ = 1;
};

/// The logits that would give these probabilities.
template <Variable V>
V logits_of(const V& probabilities, Activation activation) {
  const V p = clamp(probabilities, 0, 1);
  return activation == Activation::softmax && p.shape().channels() > 1 ? log(p) : log(p) - log(1.0 - p);
}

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

/// Adds to each class's volume the positions where it has the highest score, or for a sigmoid one above `even`.
template <class T>
void count_volumes(std::span<const T> logits, Index size, Activation activation, T even, std::span<T> volumes) {
  const Index channels = std::ssize(logits) / size;
  if (activation == Activation::sigmoid || channels == 1) {
    const bool two_classes = std::ssize(volumes) > channels;
    for (Index c = 0; c < channels; ++c) {
      const Index count = std::ranges::count_if(logits.subspan(c * size, size), [=](T x) { return x > even; });
      volumes[c + two_classes] += T(count);
      if (two_classes) volumes[0] += T(size - count);
    }
    return;
  }
  if (size == 1) {
    ++volumes[std::ranges::max_element(logits) - logits.begin()];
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
  for (int c = 0; c < channels; ++c) volumes[c] += T(counts[c]);
}

/// Fills in the predictive entropy and the mutual information, which follow from the other members.
template <class T>
void complete_entropies(Classification<T>& result, Activation activation) {
  if (activation == Activation::softmax) {
    // The classes lie along the one axis on which the two shapes differ.
    const Shape &classes = result.probabilities.shape(), &one = result.expected_entropy.shape();
    const Index axis = std::ranges::mismatch(classes.dims(), one.dims()).in1 - classes.dims().begin();
    const auto in_three = Tensor<T>::wrapping(around(classes, axis, axis), borrowed(result.probabilities.data()));
    result.predictive_entropy = Tensor<T>(one, class_entropy(in_three).values());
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
Classification<T> classify(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
                           Activation activation) {
  validate(options);
  Sampler<T, B> sampler(net, inputs, options);
  sampler.expect_dropout("classify", true);
  const ClassScores scores = sampler.runner().single().classes;
  const ClassLayout layout(sampler.output_shape(), scores, options.axis);
  const Shape logits = layout.in_three();
  const Index examples = inputs.examples(), rows = logits[0], size = logits.plane_size();
  const Index classes = activation == Activation::softmax ? std::max<Index>(layout.channels(), 2) : layout.channels();
  const Shape by_class = layout.with(examples, classes);
  const Shape entropies = layout.with(examples, activation == Activation::softmax ? 1 : classes);
  Classification<T> result{Tensor<T>(by_class), {}, Tensor<T>(entropies), {}, Tensor<T>(by_class)};
  if (layout.has_positions()) result.volumes = Tensor<T>({examples, options.passes, classes});

  const auto head = prepare([=](const Var<T, B>& x) {
    const Var<T, B> given = reshape(x, logits);
    const auto both =
        probabilities_and_entropy(scores.are_probabilities ? logits_of(given, activation) : given, activation);
    return reshape(both, {1, 1, both.shape().size()});
  });
  const double share = 1 / sampler.runner().variance_divisor();
  sampler.for_each_group([&](const auto& group) {
    const auto planned = head.planned({.inputs = {{"scores", {{1, 1, logits.size()}}}}, .batch = {group.count}});
    const Index split = classes * size, rest = entropies.example_size() / rows, each = split + rest;
    GroupMoments<B> moments(sampler.workers(), group.count * rows * each);
    sampler.run(group, [&](int worker, Index pass, const T* outputs) {
      Run<T, B> run(planned->plan, sampler.runner().buffers(worker));
      run.feed({outputs});
      run.hoist();
      moments.add(worker, run.result().data());
      if (result.volumes.empty()) return;
      sampler.show(group, pass, outputs, [&](Index example, Index, std::span<const T> output) {
        const std::span<T> volumes = result.volumes.example(example).subspan(pass * classes, classes);
        for (Index row = 0, length = logits.example_size(); row < rows; ++row) {
          count_volumes(output.subspan(row * length, length), size, activation, T(scores.are_probabilities ? 0.5 : 0),
                        volumes);
        }
        if (std::ranges::count_if(output, [](T x) { return std::isnan(x); }) > 0) std::ranges::fill(volumes, T(NAN));
      });
    });
    moments.read([&](std::span<const double> means, std::span<const double> squares) {
      for (Index i = 0, row = group.first * rows; i < group.count * rows; ++i, ++row) {
        std::ranges::copy(means.subspan(i * each, split), &result.probabilities[row * split]);
        std::ranges::transform(squares.subspan(i * each, split), &result.variance[row * split],
                               [&](double sum) { return T(sum * share); });
        std::ranges::copy(means.subspan(i * each + split, rest), &result.expected_entropy[row * rest]);
      }
    });
  });
  complete_entropies(result, activation);
  result.precision = sampler.precision();
  return result;
}

#ifdef MCDROP_COMPILED  // Then cmake/prediction.cpp compiles this once for the whole program.
extern template Classification<float> classify(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                               Activation);
#endif

}  // namespace detail

/// Monte Carlo dropout for a network that gives logits, or probabilities from a softmax or a sigmoid of its own.
template <Network Net>
Classification<ScalarOf<Net>> classify(const Net& net, const Inputs<ScalarOf<Net>>& inputs,
                                       const PredictOptions& options = {},
                                       Activation activation = Activation::softmax) {
  return detail::classify(detail::prepared(net), inputs, options, activation);
}

}  // namespace mcdrop
