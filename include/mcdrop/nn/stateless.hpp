#pragma once

// Layers that hold no tensors, and so serve every scalar type, rank and back end.

#include <optional>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/graph/ops/resample.hpp"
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

struct Sigmoid {
  auto operator()(const Variable auto& x) const { return sigmoid(x); }
};

struct Tanh {
  auto operator()(const Variable auto& x) const { return tanh(x); }
};

/// Along the channels.
struct Softmax {
  auto operator()(const Variable auto& x) const { return softmax(x); }
};

/// It is on in every pass, in prediction too, unless the pass sets the rate to 0.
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
  std::optional<PerAxis> stride{};  ///< The kernel, unless given.
  PerAxis padding = 0;

  auto operator()(const Variable auto& x) const { return pool(x, reduction, kernel, stride, padding); }
};

using MaxPool = PoolOf<Reduction::maximum>;
using AveragePool = PoolOf<Reduction::average>;

/// The mean of each channel: (batch, channels).
struct GlobalAveragePool {
  auto operator()(const Variable auto& x) const {
    const Shape shape = x.shape();
    return flatten(pool(reshape(x, {shape.batch(), shape.channels(), shape.plane_size()}), Reduction::average,
                        shape.plane_size()));
  }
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
