// A network with an embedding, several inputs and several outputs. The oracle is the formula that generated its data.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test::several {

struct PriceModel {
  Embedding<> towns;
  Linear<> hidden, head;

  explicit PriceModel(Random& random) : towns(3, 4, random), hidden(5, 32, random), head(32, 2, random) {}

  Vars<> operator()(const Vars<>& x, const Pass& pass) const {
    const auto y = head(dropout(relu(hidden(concatenate(towns(x["town"]), x["area"]))), 0.05, pass));
    return {{"mean", channels(y, 0, 1)}, {"log_variance", channels(y, 1, 1)}};
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("towns", self.towns);
    visitor("hidden", self.hidden);
    visitor("head", self.head);
  }
};

TEST_CASE("a network of several inputs and outputs learns each category's level and noise") {
  constexpr Index count = 900;
  constexpr std::array levels{-2.0, 0.0, 3.0}, noises{0.3, 1.5, 0.3};
  Random random(0);
  Tensor<int> town({count});
  Tensor<float> area({count, 1}), price({count, 1});
  for (Index i = 0; i < count; ++i) {
    town[i] = static_cast<int>(i % 3);
    area[i] = random.uniform(-1, 1);
    price[i] = levels[town[i]] + area[i] + random.normal(0, noises[town[i]]);
  }

  PriceModel net(random);
  const Inputs<> houses{{"town", town}, {"area", area}};
  const auto loss = [](const Vars<>& y, const Var<>& target) {
    return gaussian_loss(y["mean"], y["log_variance"], target);
  };
  train(net, loss, shuffled_batches(houses, price, 32), {.epochs = 40, .learning_rate = 0.01});
  const auto noise_level = predict(net, houses, {.output = "log_variance"});

  const auto level = predict(net, houses);
  for (Index i = 0; i < 3; ++i) {
    CHECK(std::abs(level.mean[i] - levels[i] - area[i]) < 0.3);
    CHECK(std::abs(noise_level.mean[i] / 2 - std::log(noises[i])) < 0.4);
  }
  CHECK_THROWS_WITH_AS(predict(net, {{"town", town}}), doctest::Contains("no 'area'"), ArgumentError);
  CHECK_THROWS_WITH_AS(predict(net, {{"town", town}, {"area", area}, {"age", area}}),
                       doctest::Contains("no input 'age'"), ArgumentError);
  town[7] = 3;
  CHECK_THROWS_WITH_AS(predict(net, {{"town", town}, {"area", area}}), doctest::Contains("from 'town'"), ArgumentError);
}

TEST_CASE("dropout of weights has the variance of its formula, and trains") {
  const Tensor<float> weight = noise({3, 8}, 2), x = noise({5, 8});
  const auto drop_connect = [&](const Var<>& v, const Pass& pass) {
    return linear(v, dropout(v.parameter(weight), 0.2, pass));
  };
  const Eigen::MatrixXf exact = 0.25 * as_matrix(x).cwiseAbs2() * as_matrix(weight).cwiseAbs2().transpose();
  CHECK(relative_error(predict(drop_connect, x, {.passes = 4000}).variance, to_tensor(exact)) < 0.08);
  const auto in_training = [](const auto& v) {
    v[0].graph().set_examples(2);
    return linear(v[0], dropout(v[1], 0.2, {}));
  };
  CHECK(gradient_error(in_training, noise_for<double>({{2, 4}, {3, 4}})) < 1e-6);
}

}  // namespace mcdrop::test::several
