#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

TEST_CASE("the default U-Net has the published number of parameters") {
  Random random(0);
  CHECK(parameter_count(UNet<>({}, random)) == 3'348'227);
}

TEST_CASE("a number may stand on either side of an operator") {
  const auto f = [](const Var<>& x) { return (10 - x) * (x - 1) + 2 * (3 + x); };
  CHECK(evaluate(f, Tensor<float>({1, 1}, {4}))[0] == 32);
}

TEST_CASE("the mean of a large plane loses no digits") {
  Tensor<float> flat({1, 1, 96, 96, 96});
  std::ranges::fill(flat.values(), 0.3F);
  CHECK(evaluate(AnyLayer<>(GlobalAveragePool{}), flat)[0] == Approx(0.3).epsilon(1e-6));
}

TEST_CASE("a copy of a network has weights of its own") {
  Random random(0);
  const Sequential<> original{Linear<>(3, 2, random), Relu{}};
  const Archive before = state(original);
  Sequential<> copy = original;
  for_each_tensor(copy, [](const std::string&, Tensor<float>& tensor) { tensor[0] += 1; });
  CHECK(relative_error(state(original).tensors.at("0.weight"), before.tensors.at("0.weight")) == 0);
  CHECK(state(copy).tensors.at("0.weight")[0] == before.tensors.at("0.weight")[0] + 1);
}

TEST_CASE("weights that do not fit are named, and change nothing") {
  Random random(0);
  Sequential<> net{Linear<>(3, 2, random), Linear<>(2, 2, random)};
  const Archive before = state(net);
  Archive wrong = before;
  wrong.tensors["0.weight"][0] += 1;
  wrong.tensors.erase("0.bias");
  wrong.tensors["1.weight"] = Tensor<float>({2, 3});
  wrong.tensors["1.bias"][1] = NAN;
  wrong.tensors["2.weight"] = Tensor<float>(Shape{1});
  CHECK_THROWS_WITH_AS(load_state(net, wrong),
                       "the weights do not fit the network:\n"
                       "  0.bias: missing, expected shape (2)\n"
                       "  1.weight: expected shape (2, 2), got (2, 3)\n"
                       "  1.bias: holds NaN or infinity\n"
                       "  2.weight: not in the network",
                       ShapeError);
  CHECK(relative_error(state(net).tensors.at("0.weight"), before.tensors.at("0.weight")) == 0);
}

TEST_CASE("weights load from under a prefix, which a mismatch suggests") {
  Random random(0);
  const UNet<> trained({.channels = 2, .depth = 1, .kind = UNetKind::transposing}, random);
  Archive lightning = state(trained, "unet.");
  lightning.tensors["NMSE.quantity"] = Tensor<float>(Shape{1});
  UNet<> net(unet_options(lightning, unet_prefix(lightning)), random);
  CHECK_THROWS_WITH(load_state(net, lightning), doctest::Contains("seem to have the prefix \"unet.\""));
  load_state(net, lightning, "unet.");
  CHECK((encode_safetensors(state(net)) == encode_safetensors(state(trained))));
}

TEST_CASE("a caller's mistake says what was expected and what came") {
  Random random(0);
  const auto run = [](const AnyLayer<>& layer, const Shape& shape) { return sample(layer, Tensor<float>(shape)); };
  CHECK_THROWS_WITH_AS(run(Conv1d<>(3, 2, random), {1, 4, 9}),
                       "conv1d: expected shape (batch, 3) followed by 1 spatial axes, got shape (1, 4, 9)", ShapeError);
  CHECK_THROWS_WITH_AS(run(BatchNorm<>(3), {1, 4}), "norm: expected 3 channels, got shape (1, 4)", ShapeError);
  CHECK_THROWS_AS(run(Conv1d<>(1, 1, {.kernel = 5}, random), {1, 1, 4}), ShapeError);
  CHECK_THROWS_AS(run(Conv1d<>(1, 1, {.stride = 0}, random), {1, 1, 4}), ArgumentError);
  CHECK_THROWS_AS(run(MaxPool{{2, 2}}, {1, 1, 4}), ArgumentError);
  CHECK_THROWS_AS(run(LeakyRelu{NAN}, {1, 1}), ArgumentError);
  CHECK_THROWS_AS(run(Dropout{1}, {1, 1}), ArgumentError);
  CHECK_THROWS_AS(run(UNet<>({.channels = 2, .depth = 3}, random), {1, 1, 7, 16}), ShapeError);
  CHECK_THROWS_AS(UNet<>({.depth = 0}, random), ArgumentError);
  CHECK_THROWS_AS(unet_options(state(Linear<>(1, 1, random))), ShapeError);
}

}  // namespace mcdrop::test
