#pragma once

// Layers that hold no tensors, and so serve every scalar type, rank and back end.

#include <optional>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/softmax.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

struct Relu {
  auto operator()(const Variable auto& x) const { return relu(x); }
};

struct LeakyRelu {
  double slope = 0.01;

  auto operator()(const Variable auto& x) const { return leaky_relu(x, slope); }
};

template <elementwise::Unary::Kind kind>
struct ActivationOf {
  auto operator()(const Variable auto& x) const { return activate(x, {kind}); }
};

using Sigmoid = ActivationOf<elementwise::Unary::sigmoid>;
using Tanh = ActivationOf<elementwise::Unary::tanh>;
using Softplus = ActivationOf<elementwise::Unary::softplus>;
using Silu = ActivationOf<elementwise::Unary::silu>;
using Mish = ActivationOf<elementwise::Unary::mish>;
using Gelu = ActivationOf<elementwise::Unary::gelu>;
using HardSigmoid = ActivationOf<elementwise::Unary::hard_sigmoid>;
using HardSwish = ActivationOf<elementwise::Unary::hard_swish>;

struct Elu {
  double alpha = 1;

  auto operator()(const Variable auto& x) const { return elu(x, alpha); }
};

struct HardTanh {
  double low = -1, high = 1;

  auto operator()(const Variable auto& x) const { return clamp(x, low, high); }
};

struct Softmax {
  Index axis = 1;

  auto operator()(const Variable auto& x) const { return softmax(x, axis); }
};

/// Dropout. It is on in every pass, in prediction too, unless the pass sets the rate to 0.
template <Units units>
struct DropoutOf {
  double rate = 0.5;

  auto operator()(const Variable auto& x, const Pass& pass) const { return dropout(x, rate, pass, units); }
};

using Dropout = DropoutOf<Units::elements>;
using ChannelDropout = DropoutOf<Units::channels>;

template <Reduction reduction>
struct PoolOf {
  PerAxis kernel = 2;
  std::optional<PerAxis> stride{};  ///< This and the following are as in `PoolOptions`.
  PerAxis padding = 0, dilation = 1;
  bool ceil_mode = false, count_padding = true;

  auto operator()(const Variable auto& x) const {
    return pool_with(x, reduction, {kernel, stride, padding, dilation, ceil_mode, count_padding});
  }
};

using MaxPool = PoolOf<Reduction::maximum>;
using AveragePool = PoolOf<Reduction::average>;

template <Reduction reduction>
struct AdaptivePoolOf {
  PerAxis size = 1;

  auto operator()(const Variable auto& x) const { return adaptive_pool(x, reduction, size); }
};

using AdaptiveMaxPool = AdaptivePoolOf<Reduction::maximum>;
using AdaptiveAveragePool = AdaptivePoolOf<Reduction::average>;

/// The mean of each channel: (batch, channels).
struct GlobalAveragePool {
  auto operator()(const Variable auto& x) const { return flatten(adaptive_pool(x, Reduction::average, 1)); }
};

struct Pad {
  PerAxis before = 0, after = 0;
  Padding mode = Padding::zeros;

  auto operator()(const Variable auto& x) const { return pad(x, before, after, mode); }
};

struct Upsample {
  PerAxis factor = 2;
  Interpolation method = Interpolation::linear;

  auto operator()(const Variable auto& x) const {
    const Shape shape = x.shape();
    Extent extent = factor.extent(shape.spatial_rank(), 1);
    for (int axis = 0; axis < 3; ++axis) extent[axis] *= shape.extent()[axis];
    return resize(x, shape.with_extent(extent), method);
  }
};

struct Flatten {
  auto operator()(const Variable auto& x) const { return flatten(x); }
};

}  // namespace mcdrop
