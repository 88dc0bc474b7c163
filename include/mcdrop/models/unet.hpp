#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "mcdrop/io/archive.hpp"
#include "mcdrop/nn/blocks.hpp"

namespace mcdrop {

/// fastMRI has had two U-Nets, which are named here for how they upsample.
enum class UNetKind {
  interpolating,  ///< Zbontar et al. 2018: ReLU, max pooling, linear interpolation.
  transposing,    ///< The later `Unet`: leaky ReLU, average pooling, a wider bottom, transposed convolutions.
};

struct UNetOptions {
  Index inputs = 1, outputs = 1;
  Index channels = 32;  ///< At the top level. They double at each level below.
  Index depth = 4;      ///< The number of poolings. Each spatial axis needs at least 2^depth samples.
  double dropout = 0.1;
  Units units = Units::channels;  ///< What is dropped.
  UNetKind kind = UNetKind::interpolating;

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

/// fastMRI's U-Nets over `Rank` spatial axes, under the keys that their checkpoints use.
template <int Rank = 2, std::floating_point T = float, class B = Cpu>
class UNet {
  using Block = ConvBlock<Rank, T, B>;
  using Mix = Conv<Rank, T, B>;

 public:
  UNet(const UNetOptions& options, Random& random) : options_(options) {
    validate(options);
    const auto dropout =
        options.units == Units::channels ? AnyLayer<T, B>(ChannelDropout{options.dropout}) : Dropout{options.dropout};
    const auto style = transposes() ? ConvBlockOptions{.bias = false, .slope = 0.2} : ConvBlockOptions{};
    const auto block = [&](Index inputs, Index outputs) { return Block(inputs, outputs, dropout, random, style); };
    const Index depth = options.depth, widest = transposes() ? depth : depth - 1;
    const auto width = [&](Index level) { return options.channels << std::clamp<Index>(level, 0, widest); };

    for (Index level = 0; level < depth; ++level) {
      down_.push_back(block(level == 0 ? options.inputs : width(level - 1), width(level)));
    }
    bottom_ = block(width(depth - 1), width(depth));
    for (Index level = depth - 1; level >= 0; --level) {
      if (transposes()) growers_.emplace_back(width(level + 1), width(level), random, style);
      up_.push_back(block(2 * width(level), width(transposes() ? level : level - 1)));
    }
    if (transposes()) {
      up_.back() = Sequential<T, B>{up_.back(), Mix(options.channels, options.outputs, random)};
    } else {
      head_ = {Mix(options.channels, options.channels / 2, random), Mix(options.channels / 2, options.outputs, random),
               Mix(options.outputs, options.outputs, random)};
    }
  }

  const UNetOptions& options() const { return options_; }

  Var<T, B> operator()(const Var<T, B>& input, const Pass& pass) const {
    Var<T, B> x = input;
    std::vector<Var<T, B>> skips;
    for (const Block& block : down_) {
      skips.push_back(block(x, pass));
      x = pool(skips.back(), transposes() ? Reduction::average : Reduction::maximum, 2);
    }
    x = (*bottom_)(x, pass);
    for (std::size_t i = 0; i < up_.size(); ++i, skips.pop_back()) {
      const Shape size = skips.back().shape();
      x = transposes() ? resize(growers_[i](x, pass), size, Interpolation::mirror) : resize(x, size);
      x = up_[i](concatenate(x, skips.back()), pass);
    }
    return head_(x, pass);
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("down_sample_layers", self.down_);
    visitor("conv", self.bottom_);
    visitor("up_transpose_conv", self.growers_);
    visitor(self.transposes() ? "up_conv" : "up_sample_layers", self.up_);
    visitor("conv2", self.head_);
  }

 private:
  bool transposes() const { return options_.kind == UNetKind::transposing; }

  UNetOptions options_;
  std::vector<Block> down_;
  std::optional<Block> bottom_;
  std::vector<ConvTransposeBlock<Rank, T, B>> growers_;
  std::vector<AnyLayer<T, B>> up_;
  Sequential<T, B> head_;
};

namespace detail {

inline std::string unet_level_key(Index level) { return text("down_sample_layers.", level, ".layers.0.weight"); }

}  // namespace detail

/// The prefix of a U-Net's keys in an archive, such as Lightning's "unet.". Throws unless it holds one U-Net.
inline std::string unet_prefix(const Archive& archive) {
  const std::string key = detail::unet_level_key(0);
  const auto found = prefixes_of(archive, key);
  if (found.empty()) fail<ShapeError>("these are not the weights of a U-Net: there is no ", key);
  if (found.size() > 1)
    fail<ShapeError>("these are the weights of several U-Nets, under '", found[0], "' and '", found[1], "'");
  return found.front();
}

/// The architecture that a U-Net's keys and shapes imply. Its dropout is not among them, and keeps the defaults.
inline UNetOptions unet_options(const Archive& archive, const std::string& prefix = "") {
  const auto has = [&](const std::string& key) { return archive.tensors.contains(prefix + key); };
  const auto shape = [&](const std::string& key) {
    if (!has(key)) fail<ShapeError>("these are not the weights of a U-Net: there is no ", prefix, key);
    return archive.tensors.at(prefix + key).shape();
  };
  const Shape first = shape(detail::unet_level_key(0));
  UNetOptions options{.inputs = first[1], .channels = first[0], .depth = 1};
  while (has(detail::unet_level_key(options.depth))) ++options.depth;
  const bool transposes = has("up_transpose_conv.0.layers.0.weight");
  options.kind = transposes ? UNetKind::transposing : UNetKind::interpolating;
  options.outputs = shape(transposes ? text("up_conv.", options.depth - 1, ".1.weight") : "conv2.2.weight")[0];
  return options;
}

}  // namespace mcdrop
