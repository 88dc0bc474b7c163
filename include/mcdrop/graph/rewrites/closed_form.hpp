#pragma once

// The last dropout need not be sampled where only a linear map follows it. With activations a and the map's weights w,
// its output has the mean sum(w a), and the variance p / (1 - p) sum((w a)^2) over the independent units.

#include <optional>
#include <vector>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/norm.hpp"
#include "mcdrop/graph/ops/pool.hpp"
#include "mcdrop/graph/ops/transposed_convolution.hpp"
#include "mcdrop/graph/rewrites/merge_linear_maps.hpp"

namespace mcdrop {
namespace ops {

/// Both sums of a 1x1 convolution in one reading of x: first sum(w x) + bias for each output, and then
/// odds * sum((w x)^2) for each. It is for prediction, on a back end that has `mix_moments`.
struct MixMoments {
  static constexpr auto name = "mix_moments";
  double odds;

  static Traits traits() { return {.view_inputs = 1}; }
  static Shape shape(const Shape& x, const Shape& weight, const auto&... /*bias*/) {
    return x.with_channels(2 * weight[0]);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate();
    B::mix_moments(step.input(0), Filter<const T>{{}, step.data(1), step.data(2)}, T(odds), y);
    return y.value();
  }
};

}  // namespace ops

namespace detail {

/// Follows the mean and the noise of a dropout's output through the ops after it.
///
/// At first each unit's noise is its `amplitude` times an independent random number with mean 0. A convolution mixes
/// the units. After that only each element's variance is known, not the covariances, so only pointwise ops may follow.
template <Variable V>
class DropoutNoise {
  using T = typename V::Scalar;
  using B = typename V::BackEnd;

 public:
  DropoutNoise(const V& input, const DropoutSite& site) : site_(site), mean_(input), amplitude_(input) {}

  /// Propagates the noise through a node that reads the noisy value as its input number `place`. Returns false if the
  /// node has no closed form here.
  bool follow(const Node<T, B>& node, Index place) {
    const auto of = [&](const V& x) {
      Node<T, B> copy = node;
      copy.inputs[place] = x.node();
      return x.graph().add(std::move(copy));
    };
    const bool untouched = amplitude_.node() == mean_.node() && !mixing_ && !variance_;
    const auto* pooling = node.template as<ops::Pool>();
    const auto* convolution = node.template as<ops::Convolution>();
    const V mean = of(mean_);
    bool known = true;
    if (node.template as<ops::Sum>()) {
      // The other term does not depend on this dropout, so it adds no noise.
    } else if (place != 0) {
      known = false;
    } else if (node.template as<ops::LeakyRelu>() || node.template as<ops::Prelu>()) {
      known = untouched;  // A mask is 0 or positive, so it commutes with these.
      amplitude_ = mean;
    } else if (convolution) {
      known = convolve_noise(convolution->window, V(mean.graph(), node.inputs[1]));
      mixed_mean_ = untouched ? mean.node() : -1;
    } else if (node.template as<ops::TransposedConvolution>() && node.shape.rank() == 2) {
      known = convolve_noise({}, transpose(V(mean.graph(), node.inputs[1]), 0, 1));
    } else if (node.template as<ops::Resample>() || (pooling && pooling->pooling.reduction != Reduction::maximum)) {
      // A map within each channel commutes with the dropout of whole channels, and with a 1x1 convolution.
      known = site_.whole_channels && !variance_ && (!mixing_ || mixing_->window == Window{});
      if (known) amplitude_ = untouched ? mean : resized(node);
    } else if (node.template as<ops::Reshape>()) {
      known = reshape_noise(node.shape);
      if (untouched) amplitude_ = mean;
    } else {
      known = scale_noise(node);
    }
    mean_ = mean;
    return known;
  }

  /// The mean and the variance, concatenated along the channels.
  V moments() {
    const double odds = site_.rate / (1 - site_.rate);
    if constexpr (MixingMoments<B>) {
      if (mixed_mean_ == mean_.node() && mixing_->window == Window{} &&
          mean_.shape().channels() <= B::max_mixed_outputs &&
          (mean_.shape().plane_size() >= 256 || mean_.shape().rank() == 2)) {
        const std::vector<Index> inputs = mean_.graph()[mixed_mean_].inputs;
        const ops::MixMoments op{odds};
        return inputs.size() > 2 ? record(op, amplitude_, mixing_->weight, V(mean_.graph(), inputs[2]))
                                 : record(op, amplitude_, mixing_->weight);
      }
    }
    return concatenate(mean_, variance() * odds);
  }

 private:
  struct Mixing {
    Window window;
    V weight;
  };

  /// The node's op on the amplitude, which may have other channels than the node's own input.
  V resized(Node<T, B> node) const {
    node.inputs[0] = amplitude_.node();
    node.shape = node.shape.with_channels(amplitude_.shape().channels());
    return amplitude_.graph().add(std::move(node));
  }

  bool convolve_noise(const Window& window, const V& weight) {
    if (variance_ || window.groups != 1 || (mixing_ && window != Window{})) return false;
    mixing_ = mixing_ ? Mixing{mixing_->window, mix_outputs(mixing_->weight, weight)} : Mixing{window, weight};
    constexpr Index most_pairs = 256;  // Under channel dropout, each (output, input) pair costs a plane.
    const Shape shape = mixing_->weight.shape();
    return !site_.whole_channels || shape.plane_size() == 1 || shape[0] * shape[1] <= most_pairs;
  }

  bool reshape_noise(const Shape& to) {
    const Shape from = mean_.shape();
    if (mixing_ || variance_) {
      variance_ = reshape(variance(), to);
      return true;
    }
    amplitude_ = reshape(amplitude_, to);
    if (!site_.whole_channels || (to[0] == from[0] && to[1] == from[1])) return true;
    // The reshape hides which elements shared a channel's mask, so only their variance is kept.
    if (from.plane_size() > 1)
      variance_ = variance();
    else
      site_.whole_channels = false;
    return true;
  }

  /// For a pointwise op that is a factor and a shift: the noise gets the factor alone.
  bool scale_noise(const Node<T, B>& node) {
    const auto* affine = node.template as<ops::Map<elementwise::Affine>>();
    const auto* norm = node.template as<ops::Normalise>();
    if (!affine && !(norm && !norm->scope)) return false;
    const auto scaled = [&](const V& x) {
      if (affine) return x * (affine->f.scale / affine->f.divisor);
      const V zeros = x.constant(Tensor<T>(Shape{x.shape().channels()}));
      return record(*norm, x, V(x.graph(), node.inputs[1]), zeros, zeros, V(x.graph(), node.inputs[4]));
    };
    if (mixing_ || variance_) {
      variance_ = scaled(scaled(variance()));
    } else {
      amplitude_ = scaled(amplitude_);
    }
    return true;
  }

  /// The variance so far, for units of variance 1.
  V variance() const {
    if (variance_) return *variance_;
    if (!mixing_) return square(amplitude_);
    const auto& [window, weight] = *mixing_;
    const Shape shape = weight.shape();
    if (!site_.whole_channels || shape.plane_size() == 1) {
      return record(ops::Convolution{window}, square(amplitude_), square(weight));
    }
    Window apart = window;
    apart.groups = shape[1];
    const V kernels = reshape(transpose(weight, 0, 1), shape.with_batch(shape[0] * shape[1]).with_channels(1));
    const V squares = square(record(ops::Convolution{apart}, amplitude_, kernels));
    const Shape result = squares.shape().with_channels(shape[0]);
    return reshape(sum(reshape(squares, {result.batch(), shape[1], result.example_size()}), 1), result);
  }

  DropoutSite site_;
  V mean_, amplitude_;
  std::optional<Mixing> mixing_;  // The convolution applied to the amplitudes, while later ones may merge into it.
  std::optional<V> variance_;
  Index mixed_mean_ = -1;  // The mean's node, while the mean equals `mixing_` applied to `amplitude_`.
};

}  // namespace detail

/// A graph that computes the mean and the variance of `sampled`'s output over the masks of its last dropout,
/// concatenated along the channels. It is empty unless only a linear map follows that dropout.
template <class T, class B>
std::optional<Graph<T, B>> last_dropout_in_closed_form(const Graph<T, B>& sampled) {
  using V = Var<T, B>;
  Graph<T, B> graph = merge_linear_maps(sampled);
  const std::vector<Index> readers = count_readers(graph);
  const Index output = graph.outputs().at(0);
  Index noisy = output;
  while (noisy >= 0 && (readers[noisy] == 0 || !graph[noisy].traits.dropout)) --noisy;
  if (noisy < 0 || !graph[noisy].template as<ops::Dropout>() || graph[output].shape.rank() < 2) return std::nullopt;

  detail::DropoutNoise<V> noise(V(graph, graph[noisy].inputs[0]), *graph[noisy].traits.dropout);
  for (Index i = noisy + 1; i <= output; ++i) {
    const auto node = graph[i];  // NOLINT(performance-unnecessary-copy-initialization): the graph grows meanwhile.
    const Index place = std::ranges::find(node.inputs, noisy) - node.inputs.begin();
    if (readers[i] == 0 || place == std::ssize(node.inputs)) continue;
    if (readers[noisy] != 1 || !noise.follow(node, place)) return std::nullopt;
    noisy = i;
  }
  const Index moments = noise.moments().node();
  return prune(graph.with_outputs({{graph.outputs().name(0), moments}}));
}

}  // namespace mcdrop
