#pragma once

#include <cmath>
#include <optional>

#include "mcdrop/core/random.hpp"
#include "mcdrop/graph/ops/convolution.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

struct ConvOptions {
  PerAxis kernel = 1, stride = 1, padding = 0;
  bool bias = true;
};

/// Convolution over `Rank` spatial axes.
template <int Rank, std::floating_point T = float, class B = Cpu>
struct Conv {
  static_assert(Rank >= 0 && Rank <= 3);

  TensorOn<T, B> weight;  ///< (outputs, inputs, kernel...)
  TensorOn<T, B> bias;    ///< (outputs), or empty.
  PerAxis stride, padding;

  /// Starts as PyTorch does: uniform within 1 / sqrt(fan-in).
  Conv(Index inputs, Index outputs, const ConvOptions& options, Random& random)
      : stride(options.stride), padding(options.padding) {
    const std::array<Index, 5> dims{outputs, inputs, 1, 1, 1};
    const Shape shape = Shape(std::span(dims).first(2 + Rank)).with_extent(options.kernel.extent(Rank, 1));
    if (shape.size() == 0) fail<ArgumentError>("expected positive channel counts and kernel, got weights ", shape);
    const double bound = 1 / std::sqrt(static_cast<double>(shape.example_size()));
    const auto uniform = [&](const Shape& size) {
      Tensor<T> values(size);
      for (T& value : values.values()) value = T(random.uniform(-bound, bound));
      return TensorOn<T, B>(size, values.values());
    };
    weight = uniform(shape);
    if (options.bias) bias = uniform({outputs});
  }

  Conv(Index inputs, Index outputs, Random& random) : Conv(inputs, outputs, {}, random) {}

  Var<T, B> operator()(const Var<T, B>& x) const {
    const auto added = bias.empty() ? std::nullopt : std::optional(x.parameter(bias));
    return convolve(x, x.parameter(weight), added, stride, padding);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
  }
};

/// (batch, inputs) to (batch, outputs): a convolution with no spatial axes.
template <std::floating_point T = float, class B = Cpu>
using Linear = Conv<0, T, B>;

template <std::floating_point T = float, class B = Cpu>
using Conv1d = Conv<1, T, B>;

template <std::floating_point T = float, class B = Cpu>
using Conv2d = Conv<2, T, B>;

}  // namespace mcdrop
