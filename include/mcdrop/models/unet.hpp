#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "mcdrop/io/archive.hpp"
#include "mcdrop/nn/blocks.hpp"

namespace mcdrop {

struct UNetOptions {
  Index inputs = 1, outputs = 1;
  Index channels = 32;  ///< At the top level. They double at each level below.
  Index depth = 4;      ///< The number of poolings. Each spatial axis needs at least 2^depth samples.
  double dropout = 0.1;
  Units units = Units::channels;  ///< What is dropped.

  static constexpr Index max_depth = 8, max_width = 2048;
};

inline void validate(const UNetOptions& options) {
  check_dropout_rate(options.dropout);
  if (options.depth < 1 || options.depth > UNetOptions::max_depth) {
    fail<ArgumentError>("U-Net: expected a depth of 1 to ", UNetOptions::max_depth, ", got ", options.depth);
  }
  const Index most = UNetOptions::max_width >> (options.depth - 1);
  if (options.channels < 2 || options.channels > most) {
    fail<ArgumentError>("U-Net: expected 2 to ", most, " channels at depth ", options.depth, ", got ",
                        options.channels);
  }
}

/// The U-Net of Zbontar et al. 2018 (fastMRI), under the keys that its checkpoints use.
template <int Rank = 2, std::floating_point T = float, class B = Cpu>
class UNet {
  using Block = ConvBlock<Rank, T, B>;

 public:
  UNet(const UNetOptions& options, Random& random) : options_(options) {
    validate(options);
    const auto dropout =
        options.units == Units::channels ? AnyLayer<T, B>(ChannelDropout{options.dropout}) : Dropout{options.dropout};
    const auto width = [&](Index level) { return options.channels << std::clamp<Index>(level, 0, options.depth - 1); };
    for (Index level = 0; level < options.depth; ++level) {
      down_.emplace_back(level == 0 ? options.inputs : width(level - 1), width(level), dropout, random);
    }
    bottom_.emplace(width(options.depth), width(options.depth), dropout, random);
    for (Index level = options.depth - 1; level >= 0; --level) {
      up_.emplace_back(2 * width(level), width(level - 1), dropout, random);
    }
    head_ = {Conv<Rank, T, B>(options.channels, options.channels / 2, random),
             Conv<Rank, T, B>(options.channels / 2, options.outputs, random),
             Conv<Rank, T, B>(options.outputs, options.outputs, random)};
  }

  const UNetOptions& options() const { return options_; }

  Var<T, B> operator()(const Var<T, B>& input, const Pass& pass) const {
    Var<T, B> x = input;
    std::vector<Var<T, B>> skips;
    for (const Block& block : down_) {
      skips.push_back(block(x, pass));
      x = pool(skips.back(), Reduction::maximum, 2);
    }
    x = (*bottom_)(x, pass);
    for (const Block& block : up_) {
      x = block(concatenate(resize(x, skips.back().shape()), skips.back()), pass);
      skips.pop_back();
    }
    return head_(x, pass);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("down_sample_layers", self.down_);
    visitor("conv", self.bottom_);
    visitor("up_sample_layers", self.up_);
    visitor("conv2", self.head_);
  }

 private:
  UNetOptions options_;
  std::vector<Block> down_, up_;
  std::optional<Block> bottom_;
  Sequential<T, B> head_;
};

/// The architecture that a U-Net's keys and shapes imply. Its dropout is not among them, and keeps the defaults.
inline UNetOptions unet_options(const Archive& archive) {
  const auto first_weight = [](Index level) { return text("down_sample_layers.", level, ".layers.0.weight"); };
  const auto shape = [&](const std::string& key) {
    if (!archive.tensors.contains(key)) fail<ShapeError>("these are not the weights of a U-Net: there is no ", key);
    return archive.tensors.at(key).shape();
  };
  const Shape first = shape(first_weight(0));
  UNetOptions options{.inputs = first[1], .outputs = shape("conv2.2.weight")[0], .channels = first[0], .depth = 1};
  while (archive.tensors.contains(first_weight(options.depth))) ++options.depth;
  return options;
}

}  // namespace mcdrop
