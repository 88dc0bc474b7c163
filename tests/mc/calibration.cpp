// Calibration and scores. The oracles are the noise that the targets were made with, and counting.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

inline double share_within(const Interval<float>& bounds, const Tensor<float>& truth) {
  double held = 0;
  for (Index i = 0; i < truth.size(); ++i) held += bounds.low[i] <= truth[i] && truth[i] <= bounds.high[i];
  return held / static_cast<double>(truth.size());
}

/// Inputs, and classes that are drawn from the softmax of each position's channels.
inline std::pair<Tensor<float>, Tensor<int>> drawn_classes(const Shape& shape, Random& random) {
  Tensor<float> x(shape);
  Tensor<int> classes(shape.with_channels(1));
  for (float& logit : x.values()) logit = static_cast<float>(2 * random.normal());
  for (Index i = 0, size = shape.plane_size(); i < classes.size(); ++i) {
    double best = -HUGE_VAL;
    for (int c = 0; c < shape.channels(); ++c) {  // The Gumbel-max trick draws from the softmax.
      const double score = x.example(i / size)[c * size + i % size] - std::log(-std::log(random.uniform()));
      if (score > best) best = score, classes[i] = c;
    }
  }
  return {x, classes};
}

inline auto scaled(double factor) {
  return prepare(Sequential<>{Dropout{0.01}, [=](const Var<>& x) { return x * factor; }});
}

TEST_CASE("calibrated intervals hold their level on average, and find the noise of each output") {
  Random random(0);
  const auto drawn = [&](Index count) {
    Tensor<float> x({count, 2}), y = x;
    for (Index i = 0; i < x.size(); ++i) {
      x[i] = static_cast<float>(random.normal());
      y[i] = x[i] + static_cast<float>((i % 2 == 0 ? 1 : 5) * random.normal());
    }
    return std::pair{x, y};
  };
  const auto [x, y] = drawn(2000);
  const auto net = scaled(1);
  CHECK(score(net, {x, y}).coverage < 0.2);
  const auto bounds = predict(calibrate(net, {x, y}), x).interval(0.95);
  CHECK((bounds.high[0] - bounds.low[0]) / 2 == Approx(1.96).epsilon(0.08));
  CHECK((bounds.high[1] - bounds.low[1]) / 2 == Approx(5 * 1.96).epsilon(0.08));

  double held = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const auto [few, truth] = drawn(60);
    held += share_within(predict(calibrate(net, {few, truth}, {.passes = 6}), x, {.passes = 6}).interval(0.8), y) / 60;
  }
  CHECK(std::abs(held - 0.8) < 0.02);
}

TEST_CASE("calibration finds the temperature of an overconfident network, whose sets then hold their level") {
  Random random(1);
  const auto [x, y] = drawn_classes({3000, 4}, random);
  const auto [later, truth] = drawn_classes({3000, 4}, random);
  const PredictOptions options{.passes = 8};
  const auto net = calibrate(scaled(4), {x, y}, options);
  CHECK(net.calibration()->temperature == Approx(4));
  const Tensor<float> sets = classify(net, later, options).sets(0.9);
  double held = 0;
  for (Index n = 0; n < 3000; ++n) held += sets.example(n)[truth[n]] / 3000.0;
  CHECK(std::abs(held - 0.9) < 0.02);
  const Scores before = score(scaled(4), {later, truth}, options), after = score(net, {later, truth}, options);
  CHECK(after.coverage == Approx(held));
  CHECK(after.nll < before.nll - 0.3);
  CHECK(after.ece < 0.03);
  CHECK(before.ece > 0.15);

  const auto together = calibrate(std::vector{scaled(4), scaled(4)}, {x, y}, options);
  CHECK(std::abs(score(together, {later, truth}, options).coverage - 0.9) < 0.02);
  CHECK_THROWS_AS(classify(together[0], later).sets(0.9), ArgumentError);
}

TEST_CASE("intervals of volumes hold their level, though the network is biased") {
  Random random(2);
  const auto net = prepare(Sequential<>{Dropout{0.01}, [](const Var<>& x) { return abs(x) * x + 1.0; }});
  const auto [x, y] = drawn_classes({500, 2, 300}, random);
  const auto [later, truth] = drawn_classes({500, 2, 300}, random);
  Tensor<float> volumes({500, 2});
  for (Index i = 0; i < truth.size(); ++i) ++volumes.example(i / 300)[truth[i]];
  const auto result = classify(calibrate(net, {x, y}, {.passes = 4}), later, {.passes = 4});
  CHECK(std::abs(share_within(result.volume_interval(0.8), volumes) - 0.8) < 0.06);
}

TEST_CASE("intervals and sets are refused without a calibration that holds, or with too few examples") {
  const auto x = noise({18, 1}), y = noise({18, 1}, 5);
  CHECK_THROWS_AS(predict(scaled(1), x).interval(0.9), ArgumentError);
  const auto net = calibrate(scaled(1), {x, y});
  CHECK(share_within(predict(net, x).interval(0.9), y) > 0.9);
  CHECK_THROWS_WITH(predict(net, x).interval(0.95), doctest::Contains("needs at least 19 examples"));
  CHECK_THROWS_AS(predict(net, x).interval(90), ArgumentError);
  CHECK_THROWS_AS(predict(net, x, {.dropout = 0.3}).interval(0.9), ArgumentError);
  CHECK_THROWS_AS(classify(net, x).sets(0.9), ArgumentError);
  CHECK_THROWS_AS(calibrate(net, {x, noise({18, 2})}), ShapeError);
  CHECK_THROWS_AS(calibrate(net, {x, Tensor<int>({18, 1}, std::vector<int>(18, 2))}), ArgumentError);
}

TEST_CASE("the scores of four examples are those of counting, and a negative class is left out") {
  // Class 1 has the probabilities 0.9, 0.8, 0.3 and 0.6. The second and the last are wrong.
  Tensor<float> logits({5, 1}, {0.9, 0.8, 0.3, 0.6, 0.5});
  for (float& p : logits.values()) p = std::log(p / (1 - p));
  const Scores scores = score(scaled(1), {logits, Tensor<int>(Shape{5}, {1, 0, 0, 0, -100})}, {.dropout = 0.0}, 0.85);
  CHECK(scores.error == Approx(0.5));
  CHECK(scores.nll == Approx(-std::log(0.9 * 0.2 * 0.7 * 0.4) / 4));
  CHECK(scores.brier == Approx(2 * (0.01 + 0.64 + 0.09 + 0.36) / 4));
  CHECK(scores.ece == Approx((0.1 + 0.8 + 0.3 + 0.6) / 4));
  CHECK(scores.coverage == 1);
  CHECK(scores.auroc == Approx(0.75));
  CHECK(scores.aurc == Approx((0 + 1 / 2.0 + 1 / 3.0 + 2 / 4.0) / 4));
}

}  // namespace mcdrop::test
