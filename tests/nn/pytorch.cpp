// Against what tests/oracles/torch_cases.py stored from PyTorch.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// The stored tensors under a prefix.
Archive from_pytorch(const std::string& prefix) {
  static const Archive all = read_safetensors(MCDROP_TESTS "/oracles/torch_cases.safetensors");
  Archive part;
  for (const auto& [key, tensor] : all.tensors) {
    if (key.starts_with(prefix + '/')) part.tensors[key.substr(prefix.size() + 1)] = tensor;
  }
  return part;
}

TEST_CASE_TEMPLATE("each layer gives PyTorch's output under PyTorch's weights", B, Reference, Cpu) {
  const auto check = [](const std::string& name, AnyLayer<float, B> layer) {
    INFO(name);
    load_state(layer, from_pytorch(name + "/state"));
    const auto stored = from_pytorch(name).tensors;
    CHECK(relative_error(evaluate(layer, stored.at("x")), stored.at("y")) < 1e-5);
  };
  Random random(0);
  check("linear", Linear<float, B>(5, 3, random));
  check("conv1d", Conv1d<float, B>(3, 4, {.kernel = 5, .stride = 3, .padding = 2}, random));
  check("conv2d", Conv2d<float, B>(3, 4, {.kernel = 3, .padding = 1}, random));
  check("uneven conv2d",
        Conv2d<float, B>(2, 3, {.kernel = {2, 5}, .stride = {2, 1}, .padding = {0, 3}, .bias = false}, random));
  check("batch norm", BatchNorm<float, B>(3));
  check("instance norm", InstanceNorm{});
  check("leaky relu", LeakyRelu{0.2});
  check("max pool", MaxPool{2});
  check("padded max pool", MaxPool{3, 2, 1});
  check("average pool", AveragePool{3, 2, 1});
  check("linear upsampling", Upsample{2});
  check("nearest upsampling", Upsample{3, Interpolation::nearest});
  check("conv3d", Conv3d<float, B>(2, 3, {.kernel = 3, .padding = 1}, random));
  check("transposed conv1d",
        ConvTranspose<1, float, B>(3, 2, {.kernel = 3, .stride = 2, .padding = 1, .output_padding = 1}, random));
  check("transposed conv2d", ConvTranspose<2, float, B>(3, 5, {.kernel = 2, .stride = 2}, random));
  check("transposed conv3d", ConvTranspose<3, float, B>(2, 3, {.kernel = 2, .stride = 2}, random));
  check("max pool 3d", MaxPool{2});
  check("trilinear upsampling", Upsample{2});
  check("global average pool", GlobalAveragePool{});
  check("sigmoid", Sigmoid{});
  check("tanh", Tanh{});
  check("softmax", Softmax{});
  check("sequential", Sequential<float, B>{Conv1d<float, B>(2, 3, {.kernel = 3}, random), Relu{}, Flatten{},
                                           Linear<float, B>(12, 2, random)});
}

template <int Rank, class B>
void check_unet_against_pytorch(const std::string& name) {
  INFO(name);
  const Archive weights = from_pytorch(name + "/state");
  Random random(0);
  UNet<Rank, float, B> net(unet_options(weights), random);
  load_state(net, weights);
  const auto stored = from_pytorch(name).tensors;
  const PredictOptions options{.passes = 3, .dropout = 0.5, .masks = Masks::independent, .seed = 7};
  CHECK(relative_error(sample(net, stored.at("x"), options), stored.at("y")) < 1e-4);
}

TEST_CASE_TEMPLATE("the U-Nets give PyTorch's passes under the same weights and masks", B, Reference, Cpu) {
  check_unet_against_pytorch<2, B>("unet");
  check_unet_against_pytorch<2, B>("later unet");
  check_unet_against_pytorch<3, B>("unet 3d");
}

TEST_CASE("the later U-Net has fastMRI's number of parameters") {
  Random random(0);
  CHECK(parameter_count(UNet<>({.kind = UNetKind::transposing}, random)) == 7'756'097);
}

TEST_CASE("cross-entropy is PyTorch's, for many classes and for one logit") {
  const auto stored = from_pytorch("cross entropy").tensors;
  const auto losses = [](const std::vector<Var<>>& v) {
    const auto as_channel = [](const Var<>& loss) { return reshape(loss, {1, 1}); };
    const auto binary = cross_entropy_loss(channels(v[0], 0, 1), channels(v[1], 0, 1));
    return reshape(concatenate(as_channel(cross_entropy_loss(v[0], v[1])), as_channel(binary)), {2});
  };
  const auto result = differentiate<Cpu>(losses, std::vector{stored.at("logits"), one_hot(stored.at("labels"), 3)});
  CHECK(relative_error(result.output, stored.at("losses")) < 1e-5);
}

TEST_CASE_TEMPLATE("training steps give PyTorch's losses, weights and running statistics", B, Reference, Cpu) {
  Random random(0);
  ResidualBlock<1, float, B> block(3, 4, {.kernel = 5, .stride = 2, .dropout = 0.25}, random);
  load_state(block, from_pytorch("training/state"));
  const auto stored = from_pytorch("training").tensors;

  Trainer trainer(block, squared_loss, {.weight_decay = 0.1}, 7);
  for (const float expected : stored.at("losses").values()) {
    CHECK(trainer.step({stored.at("x"), stored.at("target")}, 0.01) == Approx(expected).epsilon(1e-5));
  }
  const Archive trained = state(block), expected = from_pytorch("training/trained");
  CHECK(trained.tensors.size() == 15);
  for (const auto& entry : trained.tensors) {
    INFO(entry.first);
    CHECK(relative_error(entry.second, expected.tensors.at(entry.first)) < 1e-4);
  }
}

}  // namespace mcdrop::test
