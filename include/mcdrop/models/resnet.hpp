#pragma once

#include <algorithm>
#include <vector>

#include "mcdrop/models/resnet_options.hpp"
#include "mcdrop/nn/blocks.hpp"

namespace mcdrop {

inline void validate(const ResNetOptions& options) {
  check_dropout_rate(options.dropout);
  const auto check = [](const char* what, Index value, Index most) {
    if (value < 1 || value > most) fail<ArgumentError>("ResNet: expected ", what, " of 1 to ", most, ", got ", value);
  };
  const auto check_stage = [&](const ResNetStage& stage, Index kernel) {
    check("a channel count", stage.channels, 1024);
    check("a stride", stage.stride, 64);
    check("a kernel", kernel, 63);
    if (kernel % 2 == 0) fail<ArgumentError>("ResNet: expected an odd kernel, got ", kernel);
  };
  check("a length", options.length, 1 << 20);
  check_stage(options.stem, options.stem_kernel);
  for (const ResNetStage& stage : options.blocks) check_stage(stage, options.kernel);
  for (const Index width : options.hidden) check("a dense width", width, 8192);
}

/// A 1-D residual network (He et al. 2016) from (batch, inputs, length) to (batch, outputs), with dropout after every
/// activation. The head is dense and not pooled, since a feature's position in a spectrum carries its meaning.
template <std::floating_point T = float, class B = Cpu>
class ResNet {
 public:
  ResNet(const ResNetOptions& options, Random& random) : options_(options) {
    validate(options);
    const auto activate = [&](Sequential<T, B>& layers, Index channels) {
      layers.push_back(BatchNorm<T, B>(channels));
      layers.push_back(Relu{});
      layers.push_back(Dropout{options.dropout});
    };
    Index width = options.stem.channels;
    Index length = divide_up(options.length, options.stem.stride);
    stem_.push_back(Conv1d<T, B>(options.inputs, width,
                                 {options.stem_kernel, options.stem.stride, options.stem_kernel / 2, false}, random));
    activate(stem_, width);
    for (const auto& [channels, stride] : options.blocks) {
      blocks_.push_back(ResidualBlock<1, T, B>(width, channels, {options.kernel, stride, options.dropout}, random));
      width = channels;
      length = divide_up(length, stride);
    }
    width *= length;
    for (const Index units : options.hidden) {
      head_.push_back(Linear<T, B>(width, units, {.bias = false}, random));
      activate(head_, units);
      width = units;
    }
    head_.push_back(Linear<T, B>(width, options.outputs, random));
  }

  const ResNetOptions& options() const { return options_; }

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    if (x.shape() != Shape{x.shape().batch(), options_.inputs, options_.length}) {
      fail<ShapeError>("ResNet: expected shape (batch, ", options_.inputs, ", ", options_.length, "), got ", x.shape());
    }
    return head_(flatten(blocks_(stem_(x, pass), pass)), pass);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("stem", self.stem_);
    visitor("blocks", self.blocks_);
    visitor("head", self.head_);
  }

 private:
  ResNetOptions options_;
  Sequential<T, B> stem_, blocks_, head_;
};

}  // namespace mcdrop
