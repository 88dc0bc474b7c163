#pragma once

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/nn/convolution.hpp"
#include "mcdrop/nn/norm.hpp"
#include "mcdrop/nn/sequential.hpp"
#include "mcdrop/nn/stateless.hpp"

namespace mcdrop {

struct ConvBlockOptions {
  bool bias = true;
  double slope = 0;  ///< Of the ReLU below zero.
};

/// Twice: a 3-tap convolution that keeps the size, instance norm, ReLU and the given dropout layer.
template <int Rank, std::floating_point T = float, class B = Cpu>
struct ConvBlock {
  Sequential<T, B> layers;

  ConvBlock(Index inputs, Index outputs, const AnyLayer<T, B>& dropout, Random& random,
            const ConvBlockOptions& options = {}) {
    for (const Index from : {inputs, outputs}) {
      layers.push_back(Conv<Rank, T, B>(from, outputs, {.kernel = 3, .padding = 1, .bias = options.bias}, random));
      layers.push_back(InstanceNorm{});
      layers.push_back(LeakyRelu{options.slope});
      layers.push_back(dropout);
    }
  }

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const { return layers(x, pass); }

  static void visit(auto& self, auto&& visitor) { visitor("layers", self.layers); }
};

/// Doubles the size by a 2-tap transposed convolution, with instance norm and leaky ReLU.
template <int Rank, std::floating_point T = float, class B = Cpu>
struct ConvTransposeBlock {
  Sequential<T, B> layers;

  ConvTransposeBlock(Index inputs, Index outputs, Random& random, const ConvBlockOptions& options = {})
      : layers{ConvTranspose<Rank, T, B>(inputs, outputs, {.kernel = 2, .stride = 2, .bias = options.bias}, random),
               InstanceNorm{}, LeakyRelu{options.slope}} {}

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const { return layers(x, pass); }

  static void visit(auto& self, auto&& visitor) { visitor("layers", self.layers); }
};

struct ResidualOptions {
  Index kernel = 3;  ///< Odd.
  Index stride = 1;
  double dropout = 0.1;
};

/// The basic block of He et al. 2016, with dropout of elements after each activation and torchvision's keys.
template <int Rank, std::floating_point T = float, class B = Cpu>
struct ResidualBlock {
  Conv<Rank, T, B> conv1, conv2;
  BatchNorm<T, B> bn1, bn2;
  Sequential<T, B> downsample;  ///< Empty where the input already has the output's shape.
  Dropout dropout;

  ResidualBlock(Index inputs, Index outputs, const ResidualOptions& options, Random& random)
      : conv1(inputs, outputs, centred(options.kernel, options.stride), random),
        conv2(outputs, outputs, centred(options.kernel, 1), random),
        bn1(outputs),
        bn2(outputs),
        dropout{options.dropout} {
    if (inputs != outputs || options.stride != 1) {
      downsample = {Conv<Rank, T, B>(inputs, outputs, centred(1, options.stride), random), BatchNorm<T, B>(outputs)};
    }
  }

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const auto hidden = dropout(relu(bn1(conv1(x), pass)), pass);
    const auto residual = bn2(conv2(hidden), pass);
    return dropout(relu(downsample(x, pass) + residual), pass);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("conv1", self.conv1);
    visitor("bn1", self.bn1);
    visitor("conv2", self.conv2);
    visitor("bn2", self.bn2);
    visitor("downsample", self.downsample);
  }

 private:
  static ConvOptions centred(Index kernel, Index stride) {
    if (kernel % 2 == 0) fail<ArgumentError>("residual block: expected an odd kernel, got ", kernel);
    return {.kernel = kernel, .stride = stride, .padding = kernel / 2, .bias = false};
  }
};

}  // namespace mcdrop
