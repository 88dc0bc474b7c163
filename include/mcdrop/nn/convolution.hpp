#pragma once

#include <cmath>
#include <optional>

#include "mcdrop/core/random.hpp"
#include "mcdrop/graph/ops/linear.hpp"
#include "mcdrop/graph/ops/resample.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

struct ConvOptions {
  PerAxis kernel = 1, stride = 1, padding = 0;
  bool bias = true;
  PerAxis dilation = 1;
  Index groups = 1;
  Padding padding_mode = Padding::zeros;
  std::optional<PerAxis> padding_after{};  ///< The padding at the far ends, where it differs from `padding`.
};

namespace detail {

/// A weight (rows, columns / groups, kernel...) and a bias. They start as PyTorch's do: uniform within 1 /
/// sqrt(fan-in).
template <class T, class Memory>
void initialise(Tensor<T, Memory>& weight, Tensor<T, Memory>& bias, Index rank, std::array<Index, 2> channels,
                Index outputs, const auto& options, Random& random) {
  if (options.groups < 1 || channels[0] % options.groups != 0 || channels[1] % options.groups != 0) {
    fail<ArgumentError>("expected groups that divide ", channels[0], " and ", channels[1], " channels, got ",
                        options.groups);
  }
  const std::array<Index, 5> dims{channels[0], channels[1] / options.groups, 1, 1, 1};
  const Shape shape = Shape(std::span(dims).first(2 + rank)).with_extent(options.kernel.extent(rank, 1));
  if (shape.size() == 0) fail<ArgumentError>("expected positive channel counts and kernel, got weights ", shape);
  const double bound = 1 / std::sqrt(static_cast<double>(shape.example_size()));
  const auto uniform = [&](const Shape& size) {
    Tensor<T> values(size);
    for (T& value : values.values()) value = T(random.uniform(-bound, bound));
    return Tensor<T, Memory>(size, values.values());
  };
  weight = uniform(shape);
  if (options.bias) bias = uniform({outputs});
}

template <Variable V>
std::optional<V> optional_parameter(const V& x, const auto& tensor) {
  return tensor.empty() ? std::nullopt : std::optional(x.parameter(tensor));
}

}  // namespace detail

/// Convolution over `Rank` spatial axes.
template <int Rank, std::floating_point T = float, class B = Cpu>
struct Conv {
  static_assert(Rank >= 0 && Rank <= 3);

  TensorOn<T, B> weight;  ///< (outputs, inputs / groups, kernel...)
  TensorOn<T, B> bias;    ///< (outputs), or empty.
  ConvOptions options;

  Conv(Index inputs, Index outputs, const ConvOptions& given, Random& random) : options(given) {
    detail::initialise(weight, bias, Rank, {outputs, inputs}, outputs, options, random);
  }

  Conv(Index inputs, Index outputs, Random& random) : Conv(inputs, outputs, {}, random) {}

  Var<T, B> operator()(const Var<T, B>& x) const {
    const auto added = detail::optional_parameter(x, bias);
    if constexpr (Rank == 0) return linear(x, x.parameter(weight), added);
    const bool pads_itself = options.padding_mode == Padding::zeros && !options.padding_after;
    const auto padded =
        pads_itself ? x
                    : pad(x, options.padding, options.padding_after.value_or(options.padding), options.padding_mode);
    return convolve(padded, x.parameter(weight), added, options.stride, pads_itself ? options.padding : 0,
                    options.dilation, options.groups);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
  }
};

/// (..., inputs) to (..., outputs): a convolution with no spatial axes, along the last axis.
template <std::floating_point T = float, class B = Cpu>
using Linear = Conv<0, T, B>;

template <std::floating_point T = float, class B = Cpu>
using Conv1d = Conv<1, T, B>;

template <std::floating_point T = float, class B = Cpu>
using Conv2d = Conv<2, T, B>;

template <std::floating_point T = float, class B = Cpu>
using Conv3d = Conv<3, T, B>;

struct ConvTransposeOptions {
  PerAxis kernel = 1, stride = 1, padding = 0, output_padding = 0;
  bool bias = true;
  PerAxis dilation = 1;
  Index groups = 1;
};

template <int Rank, std::floating_point T = float, class B = Cpu>
struct ConvTranspose {
  static_assert(Rank >= 1 && Rank <= 3);

  TensorOn<T, B> weight;  ///< (inputs, outputs / groups, kernel...)
  TensorOn<T, B> bias;    ///< (outputs), or empty.
  ConvTransposeOptions options;

  ConvTranspose(Index inputs, Index outputs, const ConvTransposeOptions& given, Random& random) : options(given) {
    detail::initialise(weight, bias, Rank, {inputs, outputs}, outputs, options, random);
  }

  Var<T, B> operator()(const Var<T, B>& x) const {
    const auto added = detail::optional_parameter(x, bias);
    return convolve_transposed(x, x.parameter(weight), added, options.stride, options.padding, options.output_padding,
                               options.dilation, options.groups);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("weight", self.weight);
    visitor("bias", self.bias);
  }
};

}  // namespace mcdrop
