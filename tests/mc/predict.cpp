#include <doctest/doctest.h>

#include <thread>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

Sequential<> line_network() {
  Random random(4);
  return {Conv1d<>(2, 6, {.kernel = 5}, random),         Relu{},    Dropout{0.2},
          ResidualBlock<1>(6, 8, {.stride = 2}, random), Flatten{}, Linear<>(8 * 10, 3, random)};
}

UNet<> image_network() {
  Random random(4);
  return {{.channels = 6, .depth = 2, .dropout = 0.5}, random};
}

TEST_CASE("dropout before a linear layer has the mean and variance that theory gives") {
  constexpr Index passes = 20'000, inputs = 12;
  constexpr double rate = 0.3;
  Random random(1);
  const Linear<> layer(inputs, 1, random);
  const auto x = noise({1, inputs});
  double mean = layer.bias[0], variance = 0;
  for (Index i = 0; i < inputs; ++i) {
    mean += layer.weight[i] * x[i];
    variance += std::pow(layer.weight[i] * x[i], 2) * rate / (1 - rate);
  }
  const auto result = predict(Sequential<>{Dropout{rate}, layer}, x, {.passes = passes, .masks = Masks::independent});
  CHECK(std::abs(result.mean[0] - mean) < 4 * std::sqrt(variance / passes));
  CHECK(std::abs(result.variance[0] / variance - 1) < 4 * std::sqrt(2.0 / passes));
}

TEST_CASE("streamed moments are those of the samples") {
  constexpr Index passes = 11;
  const auto net = line_network();
  const auto x = noise({2, 2, 24});
  const auto samples = sample(net, x, {.passes = passes, .masks = Masks::independent, .seed = 3});
  Tensor<double> mean({2, 3}), variance({2, 3});
  for (Index i = 0; i < 6; ++i) {
    const auto at = [&](Index pass) { return samples.example(i / 3 * passes + pass)[i % 3]; };
    for (Index pass = 0; pass < passes; ++pass) mean[i] += double{at(pass)} / passes;
    for (Index pass = 0; pass < passes; ++pass) variance[i] += std::pow(at(pass) - mean[i], 2) / (passes - 1);
  }
  const auto result = predict(net, x, {.passes = passes, .masks = Masks::independent, .seed = 3, .threads = 3});
  CHECK(relative_error(result.mean, mean) < 1e-5);
  CHECK(relative_error(result.variance, variance) < 1e-4);
}

void check_determinism(const auto& net, const Tensor<float>& x) {
  const PredictOptions options{.passes = 7, .seed = 9, .threads = 1};
  const auto expected = predict(net, x, options);
  for (const int threads : {2, 3, 16}) {
    const auto actual = predict(net, x, {.passes = 7, .seed = 9, .threads = threads});
    CHECK(relative_error(actual.mean, expected.mean) < 1e-5);
    CHECK(relative_error(actual.variance, expected.variance) < 1e-4);
  }
  const Index last = x.shape().batch() - 1;
  const auto alone = predict(net, Tensor<float>(x.shape().with_batch(1), x.example(last)), options).variance;
  CHECK(relative_error(alone, Tensor<float>(alone.shape(), expected.variance.example(last))) < 1e-4);
  CHECK(relative_error(predict(net, x, {.passes = 7, .seed = 10}).variance, expected.variance) > 0.05);
}

TEST_CASE("a seed gives the same result at any thread count, and whatever else is in the batch") {
  check_determinism(image_network(), noise({3, 1, 22, 37}));
  check_determinism(image_network(), noise({5, 1, 250, 251}));  // Groups of two sizes.
  check_determinism(line_network(), noise({3, 2, 24}));
}

TEST_CASE("one network serves several callers at once") {
  const auto net = line_network();
  const auto x = noise({2, 2, 24});
  const auto expected = predict(net, x, {.threads = 2});
  std::vector<Prediction<float>> results(3);
  {
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (auto& result : results) callers.emplace_back([&] { result = predict(net, x, {.threads = 2}); });
  }
  for (const auto& result : results) CHECK(relative_error(result.variance, expected.variance) == 0);
}

TEST_CASE("at rate 0 every pass is the network with dropout off") {
  const auto net = image_network();
  const auto x = noise({1, 1, 12, 9});
  const auto result = predict(net, x, {.passes = 3, .dropout = 0.0});
  CHECK(relative_error(result.mean, evaluate(net, x)) < 1e-6);
  CHECK(relative_error(result.variance, Tensor<float>(x.shape())) == 0);
}

TEST_CASE("the dropout function follows the pass, and is refused on integers") {
  const auto x = noise({3, 3});
  const auto on_input = [](const Var<>& input, const Pass& pass) { return dropout(input, 0.5, pass); };
  CHECK(relative_error(evaluate(on_input, x), x) == 0);
  CHECK_THROWS_AS(predict(on_input, Tensor<int>({3, 3})), ArgumentError);
}

TEST_CASE("prediction refuses settings that give no variance") {
  const auto net = line_network();
  const auto x = noise({1, 2, 24});
  CHECK_THROWS_AS(predict(net, x, {.passes = 1}), ArgumentError);
  for (const double rate : {-0.1, 1.0, double{NAN}}) CHECK_THROWS_AS(predict(net, x, {.dropout = rate}), ArgumentError);
  CHECK_THROWS_AS(predict(net, x, {.threads = -1}), ArgumentError);
  CHECK_THROWS_AS(predict(net, Tensor<float>({0, 2, 24})), ShapeError);
}

}  // namespace mcdrop::test
