#pragma once

#include <optional>

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/ops/shared_norm.hpp"

namespace mcdrop {
namespace ops {

/// Inputs: x; then weight and bias, if it has them; then the running mean and variance, if it has those.
struct Normalise {
  static constexpr auto name = "normalise";
  std::optional<Scope> scope;  ///< What the statistics are taken over. Unset means the running statistics.
  double epsilon;
  double momentum = 0;
  Index group_size = 1;      ///< How many adjacent channels share their statistics.
  bool reads_views = false;  ///< Accepts views. The gradient does not, so this is only for prediction.
  bool fills = false;        ///< Accepts an input that lacks dropped channels, and makes those blank.

  /// The same norm for prediction, where it may read views. With running statistics it accepts concatenated sources, as
  /// in a DenseNet. Unless channels share their statistics, it also accepts the result of channel dropout, as in
  /// nnU-Net.
  Normalise reading_views(bool with_blanks) const {
    return {scope, epsilon, momentum, group_size, true, with_blanks && group_size == 1 && scope != Scope::batch};
  }

  Traits traits() const {
    const unsigned taken = (fills ? View::sparse | View::scaled : 0U) | (scope ? 0U : View::joined);
    return {.view_inputs = reads_views ? 1 : 0,
            .returns_view = true,
            .channelwise = group_size == 1,
            .statistics = scope,
            .refuses = View::any & ~taken,
            .adds = View::normalised,
            .removes = View::sparse,
            .row_inputs = scope == Scope::batch ? 0 : 1};
  }

  Shape shape(const Shape& x, const auto&... per_channel) const {
    if (x.rank() < (scope == Scope::example ? 3 : 2)) fail<ShapeError>("norm: too few axes in shape ", x);
    if (((per_channel != Shape{x.channels()}) || ...)) {
      fail<ShapeError>("norm: expected ", std::max({Index{0}, per_channel.size()...}), " channels, got shape ", x);
    }
    return x;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Value<T> y{step.shape, step.input(0).sources};
    Norm<T> norm{statistics(step), T(epsilon), step.array(1), step.array(2)};
    if (scope == Scope::batch) {
      const Index count =
          shared(step) ? share_statistics(step, norm.statistics) : y.shape.batch() * y.shape.plane_size();
      step.run.observations.push_back({norm.statistics, count, T(momentum), step.data(3), step.data(4)});
    }
    for (auto& source : y.sources) {
      Norm<T>& own = source.norm.emplace(norm);
      for (auto* array : {&own.statistics.mean, &own.statistics.variance, &own.weight, &own.bias}) {
        *array = from_element(*array, source.offset);
      }
      // A norm by the input's own statistics cancels a gain, except that epsilon must be divided by gain^2.
      const T gain = std::exchange(source.gain, 1);
      scope ? own.epsilon /= gain* gain : own.input_gain = gain;
    }
    if (fills) add_blanks(step, y);
    return y;
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const Norm<T>& norm = *step.output.sources.front().norm;
    const auto dx = step.allocate_gradient(0);
    const auto per_channel = [&](Index i) {
      return step.needs(i) || shared(step) ? step.run.workspace->output({step.shape.channels()}) : Output<T>{};
    };
    const auto weight = per_channel(1), bias = per_channel(2);
    const bool own_statistics = scope && !shared(step) && group_size == 1;
    B::norm_gradient(step.input(0), norm, own_statistics, step.gradient, dx, weight.data(), bias.data());
    if (group_size > 1) group_gradient(step, dx);
    step.pass_back(0, dx.value());
    if (shared(step)) pass_back_through_statistics(step, norm, weight.data(), bias.data());
    step.pass_back(1, weight.value());
    step.pass_back(2, bias.value());
  }

 private:
  /// Puts every channel that is not live back on the list, as a blank one.
  template <class T, class B>
  static void add_blanks(const Forward<T, B>& step, Value<T>& y) {
    const auto zeros = step.run.workspace->take(y.shape.plane_size());
    B::Memory::zero(zeros.get(), y.shape.plane_size());
    Index end = y.shape.channels();
    for (auto source = y.sources.rbegin(); source != y.sources.rend(); end = source++->offset) {
      std::vector<typename Source<T>::Live> all(end - source->offset);
      for (Index channel = 0; channel < std::ssize(all); ++channel) all[channel] = {channel, Source<T>::blank};
      for (const auto& live : source->live) all[live.channel] = live;
      source->live = std::move(all);
      source->zeros = zeros;
    }
  }

  bool shared(const auto& step) const { return scope == Scope::batch && step.run.team->size() > 1; }

  template <class T, class B>
  Statistics<T> statistics(const Forward<T, B>& step) const {
    const Value<T>& x = step.input(0);
    if (!scope) return {Scope::batch, x.shape.channels(), step.array(3), step.array(4)};
    auto own = x.statistics && x.statistics->scope == *scope ? *x.statistics : measured(step, without_gain(x), *scope);
    if (group_size == 1) return own;

    // A group's variance is the mean of its channels' variances plus the variance of their means.
    const Shape each{x.shape.batch() * x.shape.channels() / group_size, 1, group_size}, all = each.with(2, 1);
    const auto means = measured(step, Value<T>::plain(each, own.mean), Scope::example);
    const auto variances = measured(step, Value<T>::plain(each, own.variance), Scope::example);
    B::apply(all.size(), elementwise::Blend<T>{1, 1}, means.variance.get(),
             static_cast<const T*>(variances.mean.get()));
    return {Scope::example, x.shape.channels(), expanded(step, means.mean, all, each).array(),
            expanded(step, means.variance, all, each).array()};
  }

  template <class T>
  static Value<T> without_gain(Value<T> x) {
    x.sources.front().gain = 1;
    return x;
  }

  template <class T, class B>
  static Statistics<T> measured(const Forward<T, B>& step, const Value<T>& x, Scope over) {
    auto result = step.run.workspace->statistics(x.shape, over);
    B::measure(x, result);
    return result;
  }

  /// With each group as one long channel this is an instance norm, whose output's gradient is dy times the weight.
  template <class T, class B>
  void group_gradient(const Backward<T, B>& step, const Output<T>& dx) const {
    const Shape shape = step.shape,
                groups{shape.batch(), shape.channels() / group_size, group_size * shape.plane_size()};
    Value<T> dy = step.gradient;
    if (step.inputs() > 1) {
      const auto weighted = step.allocate();
      const Shape per_channel = with_rank({}, shape.rank()).with_channels(shape.channels());
      B::combine({elementwise::Binary::multiply}, Strided<T>::broadcasting(dy.data(), shape),
                 Strided<T>::broadcasting(step.data(1), per_channel), weighted);
      dy = weighted.value();
    }
    const auto x = Value<T>::plain(groups, step.array(0));
    T* const none = nullptr;
    B::norm_gradient(x, Norm<T>{measured(step, x, Scope::example), T(epsilon)}, true,
                     Value<T>::plain(groups, dy.array()), Output<T>{groups, all_channels(groups), dx.buffer}, none,
                     none);
  }
};

}  // namespace ops

/// The weight and the bias that a norm applies after it has standardised its input.
template <Variable V>
struct NormWeights {
  V weight, bias;
};

/// The channels of each example form `groups` equal groups, and each gets mean 0 and variance 1 (Wu and He 2018).
template <Variable V>
V group_norm(const V& x, Index groups, double epsilon = 1e-5,
             const std::optional<NormWeights<std::type_identity_t<V>>>& affine = {}) {
  if (groups < 1 || x.shape().channels() % groups != 0) {
    fail<ShapeError>("group norm: cannot divide the channels of shape ", x.shape(), " into ", groups, " groups");
  }
  if (const Shape flat = x.shape(); flat.rank() == 2 && groups < flat.channels()) {
    return reshape(group_norm(reshape(x, flat.with(2, 1)), groups, epsilon, affine), flat);
  }
  const ops::Normalise op{Scope::example, epsilon, 0, x.shape().channels() / groups};
  return affine ? record(op, x, affine->weight, affine->bias) : record(op, x);
}

/// Each channel of each example gets mean 0 and variance 1.
template <Variable V>
V instance_norm(const V& x, double epsilon = 1e-5,
                const std::optional<NormWeights<std::type_identity_t<V>>>& affine = {}) {
  return group_norm(x, x.shape().channels(), epsilon, affine);
}

/// Batch norm with stored statistics, one of each for each channel.
template <Variable V>
V frozen_batch_norm(const V& x, const V& mean, const V& variance, double epsilon, const NormWeights<V>& affine) {
  return record(ops::Normalise{std::nullopt, epsilon}, x, affine.weight, affine.bias, mean, variance);
}

}  // namespace mcdrop
