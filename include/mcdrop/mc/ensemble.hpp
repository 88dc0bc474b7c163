#pragma once

// Several networks that were trained apart (Lakshminarayanan et al. 2017), each with its own dropout. The members share
// the passes among them, and count equally.

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "mcdrop/mc/classify.hpp"

namespace mcdrop {

/// By the law of total variance, the variance of one pass of a member that is picked at random is `within` plus
/// `between`.
template <class T>
struct EnsemblePrediction : Prediction<T> {
  Tensor<T> within{};   ///< The mean of the members' own variances.
  Tensor<T> between{};  ///< The variance of the members' means, with their number as the divisor.
};

/// `within` and `between` split the variance of the probabilities. The volumes hold one member's passes after
/// another's.
template <class T>
struct EnsembleClassification : Classification<T> {
  Tensor<T> within{}, between{};
};

/// A vector, an array or a span of networks.
template <class Members>
concept Ensemble = std::ranges::sized_range<Members> && Network<std::ranges::range_value_t<Members>>;

template <Ensemble Members>
using EnsembleScalar = ScalarOf<std::ranges::range_value_t<Members>>;

namespace detail {

template <class T, class B>
using PreparedMembers = std::vector<PreparedNetwork<T, B>>;

/// A single network counts as an ensemble of one.
template <class Nets>
auto prepared_members(const Nets& nets) {
  if constexpr (Ensemble<Nets>) {
    std::vector<decltype(prepared(*std::ranges::begin(nets)))> all;
    all.reserve(std::ranges::size(nets));
    for (const auto& member : nets) all.push_back(prepared(member));
    if (all.empty()) fail<ArgumentError>("ensemble: expected at least one member");
    return all;
  } else {
    return std::vector<decltype(prepared(nets))>{prepared(nets)};
  }
}

/// `with_calibration` for an ensemble. It applies only if all members carry the same calibration.
template <class T, class B>
auto with_joint_calibration(const PredictOptions& options, const PreparedMembers<T, B>& members) {
  const SharedCalibration& first = members.front().calibration();
  const auto has_it = [&](const auto& member) { return member.calibration() && *member.calibration() == *first; };
  return with_calibration(options, first && std::ranges::all_of(members, has_it) ? first : nullptr,
                          std::ssize(members));
}

/// The options of one of `members` networks: its share of the passes, a seed of its own, and its part of the progress.
inline PredictOptions member_options(const PredictOptions& whole, Index member, Index members) {
  if (whole.passes < 2 * members) {
    fail<ArgumentError>("expected at least 2 passes for each of ", members, " members, got ", whole.passes, " in all");
  }
  PredictOptions part = whole;
  part.passes = whole.passes / members + (member < whole.passes % members ? 1 : 0);
  if (whole.until) part.until = *whole.until * std::sqrt(members);  // The members' errors average out.
  if (member > 0) part.seed ^= std::uint64_t{Random(whole.seed).fork(member).bits()} << 32 | member;
  if (whole.progress)
    part.progress = [=, &whole](Index done, Index total) { whole.progress((member * total + done) / members, total); };
  if (whole.on_pass) part.on_pass = [=, &whole](double share) { whole.on_pass((member + share) / members); };
  return part;
}

inline void expect_alike(const Shape& first, const Shape& other) {
  if (first != other)
    fail<ShapeError>("ensemble: expected members with outputs of one shape, got ", first, " and ", other);
}

/// Adds the `count`-th term to a running mean.
template <class T>
void add_to_mean(Tensor<T>& mean, const Tensor<T>& term, Index count) {
  for (Index i = 0, size = mean.size(); i < size; ++i) mean[i] += (term[i] - mean[i]) / T(count);
}

/// Pools predict(member, options) over the members. `mean` points to the field that holds a result's mean, and
/// rest(pooled, result, count) merges the `count`-th result's other fields.
template <class Pooled, class Result, class T, class B, class Predict, class Rest>
Pooled pool_members(const PreparedMembers<T, B>& members, const PredictOptions& options, Tensor<T> Result::*mean,
                    Predict predict, Rest rest) {
  const Index total = std::ssize(members);
  Pooled pooled{predict(members.front(), member_options(options, 0, total))};
  pooled.between = Tensor<T>(pooled.variance.shape());
  for (Index count = 2; count <= total; ++count) {
    const Result own = predict(members[count - 1], member_options(options, count - 1, total));
    expect_alike(pooled.variance.shape(), own.variance.shape());
    rest(pooled, own, count);
    for (Index i = 0, size = own.variance.size(); i < size; ++i) {  // Welford's update.
      const T distance = (own.*mean)[i] - (pooled.*mean)[i];
      pooled.between[i] += distance * distance * T(count - 1) / T(count * total);
    }
    for (Index i = 0; i < own.standard_error.size(); ++i) {
      pooled.standard_error[i] = std::hypot(pooled.standard_error[i] * T(count - 1), own.standard_error[i]) / T(count);
    }
    add_to_mean(pooled.*mean, own.*mean, count), add_to_mean(pooled.variance, own.variance, count);
    std::ranges::transform(pooled.passes, own.passes, pooled.passes.begin(), std::plus());
    if (own.precision != Precision::fp32) pooled.precision = own.precision;
  }
  pooled.within = pooled.variance;
  for (Index i = 0, size = pooled.variance.size(); i < size; ++i) pooled.variance[i] += pooled.between[i];
  return pooled;
}

template <class T, class B>
EnsemblePrediction<T> predict_together(const PreparedMembers<T, B>& members, const Inputs<T>& inputs,
                                       const PredictOptions& given) {
  const auto [options, calibration] = with_joint_calibration(given, members);
  auto result = pool_members<EnsemblePrediction<T>>(
      members, options, &Prediction<T>::mean,
      [&](const auto& member, const auto& own) { return predict<T, B>(member, inputs, own, {}); },
      [](Prediction<T>& pooled, const Prediction<T>& own, Index count) {
        expect_alike(pooled.aleatoric.shape(), own.aleatoric.shape());
        add_to_mean(pooled.aleatoric, own.aleatoric, count), add_to_mean(pooled.epistemic, own.epistemic, count);
      });
  for (Index i = 0; i < result.epistemic.size(); ++i) result.epistemic[i] += result.between[i];
  result.calibration = calibration;
  return result;
}

/// Adds a member's passes to those of the members before it, in the volumes and in the votes.
template <class T>
void add_passes(Classification<T>& pooled, const Classification<T>& own) {
  if (own.volumes.empty()) return;
  const Shape shape = pooled.volumes.shape();
  Tensor<T> volumes(shape.with_channels(shape[1] + own.volumes.shape()[1]));
  std::ranges::fill(volumes.values(), T(NAN));
  for (Index n = 0; n < shape.batch(); ++n) {
    const auto next =
        std::copy_n(pooled.volumes.example(n).begin(), pooled.passes[n] * shape[2], volumes.example(n).begin());
    std::ranges::copy(own.volumes.example(n), next);
    const T share = T(own.passes[n]) / T(own.passes[n] + pooled.passes[n]);
    const std::span<T> votes = pooled.votes.example(n);
    std::ranges::transform(votes, own.votes.example(n), votes.begin(), [=](T a, T b) { return a + share * (b - a); });
  }
  pooled.volumes = std::move(volumes);
}

/// The members' disagreement raises the entropy of their mean above the mean of their entropies, and all of that rise
/// is mutual information.
template <class T>
void add_disagreement(Classification<T>& result) {
  const Shape rows = around(result.probabilities.shape(), result.axis, result.axis);
  const bool sigmoids = result.activation == Activation::sigmoid;
  for (Index i = 0, size = rows.plane_size(); i < result.predictive_entropy.size(); ++i) {
    T entropy = sigmoids ? entropy_term(result.probabilities[i]) + entropy_term(1 - result.probabilities[i]) : 0;
    for (Index c = 0; !sigmoids && c < rows[1]; ++c)
      entropy += entropy_term(result.probabilities[(i / size * rows[1] + c) * size + i % size]);
    result.mutual_information[i] += std::max(entropy - result.predictive_entropy[i], T(0));
    result.predictive_entropy[i] = entropy;
  }
}

template <class T, class B>
EnsembleClassification<T> classify_together(const PreparedMembers<T, B>& members, const Inputs<T>& inputs,
                                            const PredictOptions& given, std::optional<Activation> chosen) {
  using Result = Classification<T>;
  const auto joint = with_joint_calibration(given, members);
  const SharedCalibration& calibration = joint.second;
  const Activation activation = chosen.value_or(calibration ? calibration->activation : Activation::softmax);
  auto result = pool_members<EnsembleClassification<T>>(
      members, joint.first, &Result::probabilities,
      [&](const auto& member, const auto& own) { return classify<T, B>(member, inputs, own, activation); },
      [](Result& pooled, const Result& own, Index count) {
        for (const auto map : {&Result::predictive_entropy, &Result::expected_entropy, &Result::mutual_information}) {
          add_to_mean(pooled.*map, own.*map, count);
        }
        add_passes(pooled, own);
      });
  if (members.size() > 1) add_disagreement(result), measure_agreement(result);
  result.calibration = calibration && calibration->is_for(activation, result.axis) ? calibration : nullptr;
  return result;
}

template <class T, class B>
Tensor<T> sample_together(const PreparedMembers<T, B>& members, const Inputs<T>& inputs, const PredictOptions& given) {
  if (members.size() == 1) return sample<T, B>(members.front(), inputs, given).outputs;
  const PredictOptions options = with_joint_calibration(given, members).first;
  Tensor<T> all;
  for (Index member = 0, before = 0; member < std::ssize(members); ++member) {
    const PredictOptions part = member_options(options, member, std::ssize(members));
    const Tensor<T> own = sample<T, B>(members[member], inputs, part).outputs;
    const Shape shape = own.shape().with_batch(inputs.examples() * options.passes);
    if (member == 0) all = Tensor<T>(shape);
    expect_alike(all.shape(), shape);
    for (Index row = 0; row < own.shape().batch(); ++row) {
      std::ranges::copy(own.example(row),
                        all.example(row / part.passes * options.passes + before + row % part.passes).begin());
    }
    before += part.passes;
  }
  return all;
}

}  // namespace detail

template <Ensemble Members>
auto predict(const Members& members, const Inputs<EnsembleScalar<Members>>& inputs,
             const PredictOptions& options = {}) {
  return detail::predict_together(detail::prepared_members(members), inputs, options);
}

template <Ensemble Members>
auto classify(const Members& members, const Inputs<EnsembleScalar<Members>>& inputs, const PredictOptions& options = {},
              std::optional<Activation> activation = {}) {
  return detail::classify_together(detail::prepared_members(members), inputs, options, activation);
}

/// The output of every pass. Within an example, the first member's passes come first, then the second's, and so on.
template <Ensemble Members>
auto sample(const Members& members, const Inputs<EnsembleScalar<Members>>& inputs, const PredictOptions& options = {}) {
  return detail::sample_together(detail::prepared_members(members), inputs, options);
}

}  // namespace mcdrop
