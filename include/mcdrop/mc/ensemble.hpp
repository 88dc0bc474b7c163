#pragma once

// Several networks that were trained apart (Lakshminarayanan et al. 2017), each with its own dropout. The members share
// the passes among them, and count equally.

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "mcdrop/mc/classify.hpp"

namespace mcdrop {

/// By the law of total variance, `variance` is `within` plus `between`.
template <class T>
struct EnsemblePrediction {
  Tensor<T> mean;
  Tensor<T> variance;  ///< The variance of one pass of a member that is picked at random.
  Tensor<T> within;    ///< The mean of the members' own variances.
  Tensor<T> between;   ///< The variance of the members' means, with their number as the divisor.
  Precision precision = Precision::fp32;
};

/// `within` and `between` split the variance of the probabilities. The volumes hold one member's passes after
/// another's.
template <class T>
struct EnsembleClassification : Classification<T> {
  Tensor<T> within, between;
};

/// A vector, an array or a span of networks.
template <class Members>
concept Ensemble = std::ranges::sized_range<Members> && Network<std::ranges::range_value_t<Members>>;

template <Ensemble Members>
using EnsembleScalar = ScalarOf<std::ranges::range_value_t<Members>>;

namespace detail {

/// The options of one of `members` networks: its share of the passes, a seed of its own, and its part of the progress.
inline PredictOptions member_options(const PredictOptions& whole, Index member, Index members) {
  if (whole.passes < 2 * members) {
    fail<ArgumentError>("expected at least 2 passes for each of ", members, " members, got ", whole.passes, " in all");
  }
  PredictOptions part = whole;
  part.passes = whole.passes / members + (member < whole.passes % members ? 1 : 0);
  if (member > 0) part.seed ^= std::uint64_t{Random(whole.seed).fork(member).bits()} << 32 | member;
  if (whole.progress)
    part.progress = [=, &whole](Index done, Index total) { whole.progress((member * total + done) / members, total); };
  if (whole.on_pass) part.on_pass = [=, &whole](double share) { whole.on_pass((member + share) / members); };
  return part;
}

/// Takes the `count`-th term into a running mean.
template <class T>
void add_to_mean(Tensor<T>& mean, const Tensor<T>& term, Index count) {
  if (count == 1) mean = Tensor<T>(term.shape());
  if (term.shape() != mean.shape()) {
    fail<ShapeError>("ensemble: expected members with outputs of one shape, got ", mean.shape(), " and ", term.shape());
  }
  for (Index i = 0, size = mean.size(); i < size; ++i) mean[i] += (term[i] - mean[i]) / T(count);
}

/// Pools the moments of `members` networks, which predict(member, options) gives.
template <class T, class Members, class Predict>
EnsemblePrediction<T> pool_members(const Members& members, const PredictOptions& options, Predict predict) {
  const Index total = std::ranges::ssize(members);
  if (total == 0) fail<ArgumentError>("ensemble: expected at least one member");
  EnsemblePrediction<T> pooled;
  Index count = 0;
  for (const auto& member : members) {
    const Prediction<T> own = predict(member, member_options(options, count++, total));
    add_to_mean(pooled.within, own.variance, count);
    if (count == 1) pooled.between = Tensor<T>(own.mean.shape());
    for (Index i = 0, size = own.mean.size(); count > 1 && i < size; ++i) {  // Welford's update.
      const T distance = own.mean[i] - pooled.mean[i];
      pooled.between[i] += distance * distance * T(count - 1) / T(count * total);
    }
    add_to_mean(pooled.mean, own.mean, count);
    if (own.precision != Precision::fp32) pooled.precision = own.precision;
  }
  pooled.variance = pooled.within;
  for (Index i = 0, size = pooled.variance.size(); i < size; ++i) pooled.variance[i] += pooled.between[i];
  return pooled;
}

}  // namespace detail

template <Ensemble Members, class T = EnsembleScalar<Members>>
EnsemblePrediction<T> predict(const Members& members, const Inputs<EnsembleScalar<Members>>& inputs,
                              const PredictOptions& options = {}) {
  return detail::pool_members<T>(
      members, options, [&](const auto& member, const PredictOptions& own) { return predict(member, inputs, own); });
}

template <Ensemble Members, class T = EnsembleScalar<Members>>
EnsembleClassification<T> classify(const Members& members, const Inputs<EnsembleScalar<Members>>& inputs,
                                   const PredictOptions& options = {}, Activation activation = Activation::softmax) {
  EnsembleClassification<T> result;
  Index count = 0, passes_before = 0;
  auto pooled = detail::pool_members<T>(members, options, [&](const auto& member, const PredictOptions& part) {
    Classification<T> own = classify(member, inputs, part, activation);
    detail::add_to_mean(result.expected_entropy, own.expected_entropy, ++count);
    const Shape shape = own.volumes.shape();
    if (count == 1 && !own.volumes.empty()) result.volumes = Tensor<T>(shape.with_channels(options.passes));
    for (Index n = 0; n < shape.batch() && shape[2] == result.volumes.shape()[2]; ++n) {
      std::ranges::copy(own.volumes.example(n), result.volumes.example(n).begin() + passes_before * shape[2]);
    }
    passes_before += part.passes;
    return Prediction<T>{std::move(own.probabilities), std::move(own.variance), own.precision};
  });
  result.probabilities = std::move(pooled.mean);
  result.variance = std::move(pooled.variance);
  result.within = std::move(pooled.within);
  result.between = std::move(pooled.between);
  result.precision = pooled.precision;
  detail::complete_entropies(result, activation);
  return result;
}

}  // namespace mcdrop
