#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <span>
#include <utility>

#include "mcdrop/mc/class_head.hpp"
#include "mcdrop/mc/predict.hpp"
#include "mcdrop/stats/classification.hpp"

namespace mcdrop {
namespace detail {

/// Fills in one example of a classification. Its summary has the rows of a `ClassHead`.
///
/// The entropy of a mean of few passes is too low, by the squared error of each probability over twice that
/// probability (Miller 1955). With orthogonal masks, that is added back to the mutual information.
template <class T>
void write_example(const ClassHead& head, const PassSummary& summary, bool corrects, Index example,
                   Classification<T>& result) {
  const Index size = head.positions(), split = head.classes() * size, rest = head.entropies() * size;
  const bool each_by_itself = head.entropies() == head.classes();
  std::vector<double> entropy(rest), bias(rest);
  for (Index row = 0; row < head.rows(); ++row) {
    const Index from = row * (split + rest), to = example * head.rows() + row;
    std::ranges::fill(entropy, 0), std::ranges::fill(bias, 0);
    for (Index c = 0; c < head.classes(); ++c) {
      for (Index i = c * size, at = each_by_itself ? i : 0; i < (c + 1) * size; ++i, ++at) {
        const double p = summary.mean(from + i), spread = each_by_itself ? p * (1 - p) : p;
        result.probabilities[to * split + i] = T(p);
        result.variance[to * split + i] = T(summary.variance(from + i));
        entropy[at] += entropy_term(T(p)) + (each_by_itself ? entropy_term(T(1 - p)) : 0);
        if (corrects && spread > 0) bias[at] += summary.squared_error(from + i) / (2 * spread);
      }
    }
    for (Index i = 0; i < rest; ++i) {
      const double expected = summary.mean(from + split + i);
      result.predictive_entropy[to * rest + i] = T(entropy[i]);
      result.expected_entropy[to * rest + i] = T(expected);
      result.mutual_information[to * rest + i] = T(std::max(entropy[i] - expected, 0.0) + bias[i]);
    }
  }
  result.passes[example] = summary.passes();
}

template <class T, class B>
Classification<T> classify_whole(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs,
                                 const PredictOptions& options, const WindowPlace& place, Activation activation) {
  Sampler<T, B> sampler(net, inputs, options, place);
  sampler.expect_dropout("classify", true);
  const ClassHead head(sampler.output_shape(), sampler.runner().single().classes, options, activation);
  const Index examples = inputs.examples(), classes = head.classes(), split = classes * head.positions();
  const Index each = split + head.entropies() * head.positions();
  const Tensor<T> entropies(head.shape(examples, head.entropies()));
  const Shape by_class = head.shape(examples, classes);
  Classification<T> result{Tensor<T>(by_class), entropies, entropies, entropies, Tensor<T>(by_class)};
  result.passes.resize(examples), result.axis = head.axis(), result.activation = activation;
  if (options.standard_error) result.standard_error = Tensor<T>(by_class);
  if (head.has_positions())
    result.volumes = Tensor<T>({examples, options.passes, classes}), result.votes = Tensor<T>(by_class);

  std::mutex voting;
  const auto vote = [&](Index example, Index pass, std::span<const T> output) {
    if (result.passes[example] > 0) return;  // This example has stopped early; its group goes on.
    const std::span<T> volumes = result.volumes.example(example).subspan(pass * classes, classes);
    const bool spoilt = std::ranges::count_if(output, [](T x) { return std::isnan(x); }) > 0;
    const std::scoped_lock lock(voting);
    for (Index row = 0, length = head.channels() * head.positions(); row < head.rows(); ++row) {
      head.vote(&output[row * length], place.owned, &result.votes.example(example)[row * split], volumes.data());
    }
    if (spoilt) std::ranges::fill(volumes, T(NAN));
  };
  const auto is_probability = [=](Index i) { return head.rows() == 1 ? i < split : i % each < split; };
  const auto finish = [&](Index example, const PassSummary& summary) {
    write_example(head, summary, options.standard_error && options.masks == Masks::orthogonal, example, result);
    if (head.has_positions()) {
      for (T& votes : result.votes.example(example)) votes /= T(summary.passes());
      std::ranges::fill(result.volumes.example(example).subspan(summary.passes() * classes), T(NAN));
    }
    if (!options.standard_error) return;
    summary.standard_errors(is_probability, [to = result.standard_error.example(example).begin()](
                                                Index, double error) mutable { *to++ = T(error); });
  };
  const auto probabilities = prepare([&](const Var<T, B>& x) { return head(x); });
  const Shape one{1, 1, sampler.output_shape().size()};
  sampler.for_each_group([&](const auto& group) {
    const auto planned = probabilities.planned({.inputs = {{"scores", {one}}}, .batch = {group.count}});
    const auto measure = [&](int worker, Index pass, const T* outputs, const auto& add) {
      Run<T, B> run(planned->plan, sampler.runner().buffers(worker));
      run.feed({outputs});
      run.hoist();
      add(run.result().data());
      if (head.has_positions()) sampler.show(group, pass, outputs, vote);
    };
    sampler.summarise(group, head.rows() * each, measure, is_probability, finish);
  });
  result.precision = sampler.precision();
  return result;
}

/// `classify` in sliding windows. Each position counts towards the volumes in one window only.
template <class T, class B>
Classification<T> classify_in_windows(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs,
                                      const PredictOptions& options, Activation activation) {
  using Result = Classification<T>;
  constexpr std::array maps{&Result::probabilities,      &Result::predictive_entropy, &Result::expected_entropy,
                            &Result::mutual_information, &Result::variance,           &Result::votes};
  Windowed<T, B> windowed(net, inputs, options);
  Result all;
  all.passes.resize(inputs.examples()), all.activation = activation;
  windowed.for_each([&](const auto& window) {
    const Result part = classify_whole(net, window.inputs, window.options, window.place, activation);
    if (part.axis != 1) fail<ShapeError>("window: expected the classes along axis 1, got axis ", part.axis);
    for (const auto map : maps) windowed.blend(window, part.*map, all.*map);
    windowed.blend_errors(window, part.standard_error, all.standard_error);
    if (all.volumes.empty()) all.volumes = Tensor<T>(part.volumes.shape().with_batch(inputs.examples()));
    // A window that stopped early under `until` fills the later passes by repeating its own.
    const std::span<T> volumes = all.volumes.example(window.example);
    for (Index i = 0; i < std::ssize(volumes); ++i)
      volumes[i] += part.volumes[i % (part.passes[0] * part.volumes.shape()[2])];
    all.passes[window.example] = std::max(all.passes[window.example], part.passes[0]);
    if (part.precision != Precision::fp32) all.precision = part.precision;
  });
  for (const auto map : maps) windowed.normalise(all.*map);
  windowed.normalise_errors(all.standard_error);
  return all;
}

/// A structure's agreement is the Dice overlap of two different passes, pooled over all pairs (Roy et al. 2019). If a
/// share q of T passes assign a position to the structure, two different passes both do so with the probability q (T q
/// - 1) / (T - 1).
template <class T>
void measure_agreement(Classification<T>& result) {
  if (result.votes.empty()) return;
  const Shape rows = around(result.votes.shape(), result.axis, result.axis);
  const Index examples = std::ssize(result.passes), classes = rows[1], size = rows.plane_size();
  result.agreement = Tensor<T>({examples, classes}), result.quality = Tensor<T>({examples});
  for (Index n = 0; n < examples; ++n) {
    const auto passes = static_cast<double>(result.passes[n]);
    const std::span<const T> shares = std::as_const(result.votes).example(n);
    std::vector<double> sums(classes), squares(classes);
    for (Index plane = 0; plane * size < std::ssize(shares); ++plane) {
      for (const T q : shares.subspan(plane * size, size))
        sums[plane % classes] += q, squares[plane % classes] += q * q;
    }
    double total = 0, structures = 0;
    for (Index c = 0; c < classes; ++c) {
      const double dice = std::max((passes * squares[c] / sums[c] - 1) / (passes - 1), 0.0);
      result.agreement[n * classes + c] = T(dice);
      if (sums[c] > 0 && (c > 0 || result.activation == Activation::sigmoid)) total += dice, ++structures;
    }
    const bool spoilt = std::isnan(result.volumes.example(n)[0]);
    result.quality[n] = T(spoilt ? NAN : structures > 0 ? total / structures : 1);
  }
}

template <class T, class B>
Classification<T> classify(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& given,
                           std::optional<Activation> chosen) {
  validate(given);
  inputs.check();
  auto [options, calibration] = with_calibration(given, net.calibration());
  options.log_variance.clear();
  const Activation activation = chosen.value_or(calibration ? calibration->activation : Activation::softmax);
  Classification<T> result = options.window.empty() ? classify_whole(net, inputs, options, {}, activation)
                                                    : classify_in_windows(net, inputs, options, activation);
  measure_agreement(result);
  if (calibration && calibration->is_for(activation, result.axis)) result.calibration = calibration;
  return result;
}

#ifdef MCDROP_COMPILED  // Then instances_impl.hpp compiles this once for the whole program.
extern template Classification<float> classify(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                               std::optional<Activation>);
#endif

}  // namespace detail

/// Monte Carlo dropout for a network that gives logits, or probabilities from a softmax or a sigmoid of its own.
/// The activation is by default the one that the network was calibrated with, or else the softmax.
template <Network Net>
Classification<ScalarOf<Net>> classify(const Net& net, const Inputs<ScalarOf<Net>>& inputs,
                                       const PredictOptions& options = {}, std::optional<Activation> activation = {}) {
  return detail::classify(detail::prepared(net), inputs, options, activation);
}

}  // namespace mcdrop
