#pragma once

// Convolutions, norms and dropout.

#include <algorithm>
#include <cmath>

#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/layer_norm.hpp"
#include "mcdrop/graph/ops/linear.hpp"
#include "mcdrop/import/operators/reductions.hpp"

namespace mcdrop::imported {

template <Variable V>
PerAxis per_axis(const Call<V>& call, std::string_view name, Index otherwise) {
  return call.has(name) ? PerAxis::of(call.made_sizes(name)) : PerAxis(otherwise);
}

template <Variable V>
V convolution(const Call<V>& call) {
  V x = call.input();
  const V weight = call.tensor("weight");
  const auto bias = call.optional_tensor("bias");
  const PerAxis stride = per_axis(call, "stride", 1), dilation = per_axis(call, "dilation", 1);
  const Index groups = call.integer("groups", 1), rank = weight.shape().spatial_rank();
  if (rank == 0) fail<ShapeError>("expected a weight with spatial axes, got shape ", weight.shape());
  if (call.op().starts_with("conv_transpose") || call.flag("transposed")) {
    return convolve_transposed(x, weight, bias, stride, per_axis(call, "padding", 0),
                               per_axis(call, "output_padding", 0), dilation, groups);
  }
  if (!call.is_word("padding"))
    return convolve(x, weight, bias, stride, per_axis(call, "padding", 0), dilation, groups);
  if (call.word("padding") != "same") return convolve(x, weight, bias, stride, 0, dilation, groups);

  // Where the padding that keeps the size is odd, PyTorch puts the extra sample at the end.
  std::vector<Index> half, extra;
  for (Index axis = 3 - rank; axis < 3; ++axis) {
    const Index total = (weight.shape().extent()[axis] - 1) * dilation.extent(rank, 1)[axis];
    half.push_back(total / 2);
    extra.push_back(total % 2);
  }
  return convolve(pad(x, 0, PerAxis::of(extra)), weight, bias, stride, PerAxis::of(half), dilation, groups);
}

/// A norm's weight and bias, of which it may have only one.
template <Variable V>
std::optional<NormWeights<V>> norm_weights(const Call<V>& call) {
  const auto weight = call.optional_tensor("weight"), bias = call.optional_tensor("bias");
  if (!weight && !bias) return std::nullopt;
  return NormWeights<V>{weight ? *weight : call.filled(1, bias->shape()),
                        bias ? *bias : call.filled(0, weight->shape())};
}

template <Variable V>
V norm_by_running_statistics(const Call<V>& call) {
  const V mean = call.tensor("running_mean");
  const auto affine = norm_weights(call);
  return frozen_batch_norm(
      call.input(), mean, call.tensor("running_var"), call.number("eps"),
      affine ? *affine : NormWeights<V>{call.filled(1, mean.shape()), call.filled(0, mean.shape())});
}

/// The axes that a layer norm takes its statistics over.
template <Variable V>
std::vector<Index> normalised_axes(const Call<V>& call, const V& x) {
  const std::vector<Index> sizes = call.integers("normalized_shape");
  std::vector<Index> axes;
  for (Index i = 0; i < std::ssize(sizes); ++i) {
    axes.push_back(call.across(x, i - std::ssize(sizes)));
    if (x.shape()[axes[i]] != sizes[i])
      fail<ShapeError>("expected a shape that ends in ", Shape(sizes), ", got ", x.shape());
  }
  if (axes.empty()) fail<ArgumentError>("expected at least one axis to normalise");
  return axes;
}

/// The next dropout site. The graph holds it even if its own rate is 0, so that a prediction can set another.
template <Variable V>
std::optional<DropoutSite> dropout_site(const Call<V>& call, double rate) {
  const Units units = call.op().starts_with("feature") ? Units::channels : Units::elements;
  return next_site(call.tracing().graph, call.site_rate(rate), call.tracing().pass, units);
}

/// Dropout for SELU networks, which sets a dropped unit to SELU's lowest value, and then restores the mean and the
/// variance (Klambauer et al. 2017).
template <Variable V>
V alpha_dropout(const V& x, const std::optional<DropoutSite>& site) {
  constexpr double depth = 1.7580993408473766;
  if (!site) return x;
  return (dropout(x + depth, site) - depth) * std::sqrt((1 - site->rate) / (1 + depth * depth * site->rate));
}

template <Variable V>
void add_layer_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("conv*d conv_transpose*d convolution",
            "input weight bias stride padding dilation transposed output_padding groups",
            [](In call) -> Out { return convolution(call); });
  table.add("linear", "input weight bias", [](In call) -> Out {
    call.across(call.input(), -1);
    return linear(call.input(), call.tensor("weight"), call.optional_tensor("bias"));
  });

  table.add("batch_norm", "input weight bias running_mean running_var training eps", [](In call) -> Out {
    if (call.flag("training")) {
      fail<ArgumentError>("it has no running statistics, and those of the batch would mix the examples");
    }
    return norm_by_running_statistics(call);
  });
  table.add("instance_norm", "input weight bias running_mean running_var use_input_stats eps", [](In call) -> Out {
    if (!call.flag("use_input_stats")) return norm_by_running_statistics(call);
    return instance_norm(call.input(), call.number("eps"), norm_weights(call));
  });
  table.add("group_norm", "input num_groups weight bias eps", [](In call) -> Out {
    return group_norm(call.input(), call.integer("num_groups"), call.number("eps"), norm_weights(call));
  });
  table.add("layer_norm", "input normalized_shape weight bias eps", [](In call) -> Out {
    const V x = call.input();
    return layer_norm(x, std::ssize(normalised_axes(call, x)), call.number("eps"), norm_weights(call));
  });
  table.add("rms_norm", "input normalized_shape weight eps", [](In call) -> Out {
    const V x = call.input(), power = reduce_axes(square(x), Reduction::average, normalised_axes(call, x));
    const V standard = x / sqrt(power + call.number("eps", 0x1p-23));
    return call.has("weight") ? standard * call.tensor("weight") : standard;
  });

  table.add("dropout feature_dropout", "input p",
            [](In call) -> Out { return dropout(call.input(), dropout_site(call, call.number("p"))); });
  table.add("alpha_dropout feature_alpha_dropout", "input p",
            [](In call) -> Out { return alpha_dropout(call.input(), dropout_site(call, call.number("p"))); });
  // A dropout that the output does not depend on. It still uses up a site number, so that the other sites keep theirs.
  table.add("unused_dropout", "", [](In call) -> Out {
    call.tracing().graph.next_dropout_site();
    return call.site_rate(0);
  });
}

}  // namespace mcdrop::imported
