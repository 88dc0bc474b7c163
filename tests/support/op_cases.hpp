#pragma once

// Every op, alone and in the chains that the planner fuses. The gradient and back-end tests both run this list.

#include <functional>
#include <string>
#include <vector>

#include "mcdrop/core.hpp"

namespace mcdrop::test {

template <class V>
struct OpCase {
  std::string name;
  std::vector<Shape> inputs;
  std::function<V(const std::vector<V>&)> f;
};

/// For inputs of shape x: (batch, channels, spatial axes...).
template <class V>
std::vector<OpCase<V>> op_cases(const Shape& x, Index outputs) {
  using In = const std::vector<V>&;
  const Index rank = x.spatial_rank();
  const Shape per_channel{x.channels()}, bias{outputs};
  const auto weight = [&](Index inputs, Index filters, Index kernel) {
    return x.with_batch(filters).with_channels(inputs).with_extent({kernel, kernel, kernel});
  };
  const auto filter = [&](Index kernel) { return weight(x.channels(), outputs, kernel); };
  const auto batch_norm = [](const V& input, In v, std::optional<Scope> scope) {
    using T = typename V::Scalar;
    const Shape shape{input.shape().channels()};
    const V running = input.constant(Tensor<T>(shape, std::vector<T>(shape.size(), T(0.75))));
    return record(ops::Normalise{scope, 1e-5}, input, v[1], v[2], running, running);
  };

  std::vector<OpCase<V>> cases{
      {"sum and difference", {x, x}, [](In v) { return v[0] + v[1] * 3.0 - (v[0] + 1.0) * 0.5; }},
      {"product", {x, x}, [](In v) { return v[0] * v[1] * v[0]; }},
      {"abs, square, exp", {x}, [](In v) { return abs(v[0]) + square(v[0]) + exp(v[0]); }},
      {"log, tanh, sigmoid", {x}, [](In v) { return log(square(v[0]) + 0.5) + tanh(v[0]) + sigmoid(v[0]); }},
      {"smooth activations",
       {x},
       [](In v) {
         return softplus(v[0]) + silu(leaky_relu(v[0], 0.3)) + mish(v[0]) + gelu(v[0]) + gelu_tanh(v[0]) +
                elu(v[0], 0.7);
       }},
      {"hard activations",
       {x},
       [](In v) { return hard_sigmoid(v[0] * 2.0) + hard_swish(v[0] * 2.0) + clamp(v[0], -0.5, 1); }},
      {"roots, powers and waves",
       {x},
       [](In v) {
         using F = elementwise::Unary;
         return sqrt(square(v[0]) + 0.3) + pow(abs(v[0]), 1.5) + activate(v[0], {F::sin}) + activate(v[0], {F::cos}) +
                activate(v[0], {F::erf});
       }},
      {"PReLU", {x, per_channel, {1}}, [](In v) { return prelu(prelu(v[0], v[1]), v[2]) + leaky_relu(v[0], -1.5); }},
      {"broadcasting",
       {x, x.with_batch(1), x.with_channels(1), {x[x.rank() - 1]}},
       [](In v) {
         return (v[0] - v[1]) * v[2] / (square(v[3]) + 1.0) + maximum(v[1], v[2]) * minimum(v[3], v[0]) + v[1];
       }},
      {"where",
       {x, x},
       [](In v) { return where(combine(elementwise::Binary::greater, v[0], v[1]), v[0] * 2.0, v[1]); }},
      {"expand", {x.with_channels(1)}, [=](In v) { return expand(v[0], x); }},
      {"transpose", {x}, [](In v) { return transpose(transpose(relu(v[0]), 0, -1), 0, 1); }},
      {"slice and gather",
       {x},
       [](In v) {
         return gather(slice(v[0], -1, 1, v[0].shape()[v[0].shape().rank() - 1], 2), 0,
                       {v[0].shape().batch() - 1, 0, 0});
       }},
      {"concatenate along the first and the last axis",
       {x, x},
       [](In v) { return concatenate(concatenate(v[0], v[1], 0), concatenate(v[1], relu(v[0]), 0), -1); }},
      {"reductions", {x}, [](In v) { return max(v[0], -1) + sum(v[0], 1) + mean(v[0], 0); }},
      {"softmax along the last axis", {x}, [](In v) { return softmax(v[0], -1) + log_softmax(v[0], -1); }},
      {"matrix products",
       {x, {x[x.rank() - 1], 3}, {2, 3}},
       [](In v) { return matmul(matmul(v[0], v[1]), v[2], true); }},
      {"layer norm",
       {x, {x[x.rank() - 1]}, {x[x.rank() - 1]}},
       [](In v) {
         return layer_norm(v[0], 1, 0.1, {{v[1], v[2]}});
       }},
      {"group norm",
       {x.with_channels(6), {6}, {6}},
       [](In v) {
         return relu(group_norm(v[0], 2, 0.01, {{v[1], v[2]}}));
       }},
      {"embedding",
       {{5, 3}, x},
       [=](In v) {
         Tensor<typename V::Scalar> ids({x.batch(), 4});
         for (Index i = 0; i < ids.size(); ++i) ids[i] = static_cast<float>(i * i % 5);
         return embedding(v[0].constant(ids), v[0]) * mean(v[1]);
       }},
      {"linear with the inputs first",
       {x, {x[x.rank() - 1], 3}, {3}},
       [](In v) { return linear(v[0], v[1], v[2], {.inputs_first = true}); }},
      {"rounding, remainders and angles",
       {x, x},
       [](In v) {
         using F = elementwise::Unary;
         using G = elementwise::Binary;
         const V positive = square(v[1]) + 0.5;
         return activate(v[0], {F::round}) + activate(v[0], {F::trunc}) + activate(positive, {F::log1p}) +
                activate(v[0], {F::expm1}) + combine(G::power, positive, tanh(v[0])) +
                combine(G::atan2, v[0], positive) + combine(G::fmod, v[0], abs(v[1]) + 8.0);
       }},
      {"softmax", {x}, [](In v) { return softmax(v[0]); }},
      {"cross-entropy", {x, x}, [](In v) { return cross_entropy_loss(v[0], square(v[1])); }},
      {"L1 loss", {x, x}, [](In v) { return l1_loss(v[0], v[1]); }},
      {"squared loss", {x, x}, [](In v) { return squared_loss(v[0], v[1]); }},
      {"Gaussian loss", {x, x, x}, [](In v) { return gaussian_loss(v[0], v[1], v[2]); }},
      {"relu", {x}, [](In v) { return relu(v[0]); }},
      {"leaky relu twice", {x}, [](In v) { return leaky_relu(leaky_relu(v[0], 0.2), 0.5); }},
      {"dropout of elements", {x}, [](In v) { return dropout(v[0], 0.3, {}); }},
      {"dropout of channels", {x}, [](In v) { return dropout(relu(v[0]), 0.4, {}, Units::channels); }},
      {"flatten", {x}, [](In v) { return flatten(relu(v[0])); }},
      {"concatenate", {x, x.with_channels(2)}, [](In v) { return relu(concatenate(v[0], leaky_relu(v[1], 0.1))); }},
      {"channels", {x, x}, [](In v) { return channels(concatenate(relu(v[0]), v[1]), 1, v[0].shape().channels()); }},
      {"batch norm", {x, per_channel, per_channel}, [=](In v) { return relu(batch_norm(v[0], v, Scope::batch)); }},
      {"frozen batch norm", {x, per_channel, per_channel}, [=](In v) { return relu(batch_norm(v[0], v, {})); }},
      {"1-tap convolution", {x, filter(1), bias}, [](In v) { return convolve(relu(v[0]), v[1], v[2]); }},
      {"1-tap convolution to one channel",
       {x, weight(x.channels(), 1, 1)},
       [](In v) { return convolve(relu(v[0]), v[1]); }},
  };
  if (rank == 0) return cases;

  const auto same = [](const V& input, const V& w, const std::optional<V>& b = {}) {
    return convolve(input, w, b, 1, 1);
  };
  const std::vector<OpCase<V>> spatial{
      {"instance norm", {x}, [](In v) { return instance_norm(v[0]); }},
      {"affine instance norm",
       {x, per_channel, per_channel},
       [](In v) {
         return instance_norm(v[0], 1e-5, {{v[1], v[2]}});
       }},
      {"attention", {x, x, x}, [](In v) { return attention(v[0], v[1], v[2], {}, {.dropout = 0.2}); }},
      {"dilated convolution", {x, filter(3), bias}, [](In v) { return convolve(relu(v[0]), v[1], v[2], 1, 2, 2); }},
      {"grouped, strided and dilated convolution",
       {x.with_channels(4), weight(2, 6, 2), {6}},
       [](In v) { return convolve(relu(v[0]), v[1], v[2], 2, 2, 3, 2); }},
      {"depthwise convolution",
       {x, weight(1, x.channels(), 3)},
       [](In v) { return convolve(v[0], v[1], {}, 1, 1, 1, v[0].shape().channels()); }},
      {"grouped and dilated transposed convolution",
       {x.with_channels(4), weight(3, 4, 2), {6}},
       [](In v) { return convolve_transposed(relu(v[0]), v[1], v[2], 3, 1, 2, 2, 2); }},
      {"padding",
       {x},
       [](In v) {
         return pad(relu(v[0]), 1, 2) + pad(v[0], 2, 1, Padding::reflect) + pad(v[0], -1, 4, Padding::replicate) +
                pad(v[0], 3, 0, Padding::circular);
       }},
      {"other interpolations",
       {x},
       [](In v) {
         return Upsample{2, Interpolation::linear_aligned}(v[0]) + Upsample{2, Interpolation::cubic}(v[0]);
       }},
      {"pooling in ceil mode",
       {x},
       [](In v) {
         return MaxPool{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true}(v[0]) +
                AveragePool{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true, .count_padding = false}(v[0]);
       }},
      {"adaptive pooling", {x}, [](In v) { return AdaptiveMaxPool{2}(v[0]) + AdaptiveAveragePool{2}(relu(v[0])); }},
      {"3-tap convolution", {x, filter(3), bias}, [=](In v) { return same(v[0], v[1], v[2]); }},
      {"unpadded convolution", {x, filter(2)}, [](In v) { return convolve(v[0], v[1]); }},
      {"strided convolution", {x, filter(5), bias}, [](In v) { return convolve(relu(v[0]), v[1], v[2], 2, 3); }},
      {"7-tap convolution", {x, filter(7), bias}, [](In v) { return convolve(relu(v[0]), v[1], v[2], 1, 3); }},
      {"halving convolution", {x, filter(7)}, [](In v) { return convolve(relu(v[0]), v[1], {}, 2, 3); }},
      {"halving 1-tap convolution", {x, filter(1)}, [](In v) { return convolve(v[0], v[1], {}, 2); }},
      {"convolution of stride 3", {x, filter(5), bias}, [](In v) { return convolve(relu(v[0]), v[1], v[2], 3, 2); }},
      {"doubling transposed convolution",
       {x, weight(outputs, x.channels(), 2), bias},
       [](In v) {
         return instance_norm(convolve_transposed(relu(v[0]), v[1], {}, 2)) + convolve_transposed(v[0], v[1], v[2], 2);
       }},
      {"3-tap transposed convolution",
       {x, weight(outputs, x.channels(), 3), bias},
       [](In v) { return convolve_transposed(relu(v[0]), v[1], v[2], 1, 1); }},
      {"padded transposed convolution",
       {x, weight(outputs, x.channels(), 3), bias},
       [](In v) {
         return convolve_transposed(relu(v[0]), v[1], v[2], 2, 1, 1) +
                convolve_transposed(relu(v[0]), v[1], {}, 2, 1, 1);
       }},
      {"mirror",
       {x},
       [=](In v) {
         const Extent size = x.extent();
         return resize(relu(v[0]), x.with_extent({size[0] + 1, size[1] + 5, size[2] + 1}), Interpolation::mirror);
       }},
      {"global average pool", {x}, [](In v) { return GlobalAveragePool{}(v[0]); }},
      {"max pool", {x}, [](In v) { return pool(instance_norm(v[0]), Reduction::maximum, 2); }},
      {"average pool", {x}, [](In v) { return pool(relu(v[0]), Reduction::average, 2); }},
      {"padded max pool", {x}, [](In v) { return pool(v[0], Reduction::maximum, 3, 2, 1); }},
      {"padded average pool", {x}, [](In v) { return pool(v[0], Reduction::average, 3, 2, 1); }},
      {"linear upsampling", {x}, [](In v) { return Upsample{}(relu(v[0])); }},
      {"nearest upsampling",
       {x},
       [](In v) {
         return Upsample{3, Interpolation::nearest}(v[0]);
       }},
      {"resize",
       {x},
       [=](In v) {
         return resize(relu(v[0]), x.with_extent({2, 3, 2 * x.extent()[2] + 1}));
       }},
      {"convolution, batch norm, residual",
       {x, per_channel, per_channel, weight(x.channels(), x.channels(), 3)},
       [=](In v) { return relu(v[0] + batch_norm(same(v[0], v[3]), v, Scope::batch)); }},
      {"convolution, norm, activation, concatenation, convolution",
       {x, filter(3), weight(outputs + x.channels(), 2, 3)},
       [=](In v) { return same(concatenate(leaky_relu(instance_norm(same(v[0], v[1])), 0.2), v[0]), v[2]); }},
      {"linear maps in a row",
       {x, filter(3), bias, weight(outputs, 2, 1), {2}, weight(2, 1, 1)},
       [=](In v) { return convolve(convolve(same(v[0], v[1], v[2]), v[3], v[4]), v[5]); }},
  };
  cases.insert(cases.end(), spatial.begin(), spatial.end());
  return cases;
}

}  // namespace mcdrop::test
