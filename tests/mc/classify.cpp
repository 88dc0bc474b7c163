#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

TEST_CASE("classification gives the entropies of the samples' softmax, and of one logit's sigmoid") {
  constexpr Index passes = 9, size = 35;
  for (const Index outputs : {1, 4}) {
    Random random(2);
    const Sequential<> net{ChannelDropout{0.3}, Conv2d<>(6, outputs, random), [](const Var<>& x) { return x * 5.0; }};
    const auto x = noise({2, 6, 5, 7});
    const auto logits = sample(net, x, {.passes = passes, .standard_error = false});
    const Index classes = std::max<Index>(outputs, 2);
    Tensor<double> mean({2, classes, 5, 7}), expected({2, 1, 5, 7}), predictive = expected, information = expected;
    for (Index i = 0; i < 2 * size; ++i) {
      const auto mean_at = [&](Index c) -> double& { return mean.example(i / size)[c * size + i % size]; };
      for (Index pass = 0; pass < passes; ++pass) {
        Eigen::ArrayXd p = Eigen::ArrayXd::Ones(classes);
        for (Index c = 0; c < outputs; ++c) {
          p[classes - outputs + c] = std::exp(logits.example(i / size * passes + pass)[c * size + i % size]);
        }
        p /= p.sum();
        expected[i] -= (p * p.log()).sum() / passes;
        for (Index c = 0; c < classes; ++c) mean_at(c) += p[c] / passes;
      }
      for (Index c = 0; c < classes; ++c) predictive[i] -= mean_at(c) * std::log(mean_at(c));
      information[i] = predictive[i] - expected[i];
    }
    const auto result = classify(net, x, {.passes = passes, .standard_error = false});
    CHECK(relative_error(result.probabilities, mean) < 1e-5);
    CHECK(relative_error(result.expected_entropy, expected) < 1e-5);
    CHECK(relative_error(result.predictive_entropy, predictive) < 1e-5);
    CHECK(relative_error(result.mutual_information, information) < 1e-5);
  }
}

TEST_CASE("under sigmoids each channel has the moments, the entropy and the volumes of its own samples") {
  constexpr Index passes = 7, size = 30;
  Random random(2);
  const Sequential<> net{Dropout{0.3}, Conv1d<>(4, 2, random), [](const Var<>& x) { return x * 5.0; }};
  const auto x = noise({1, 4, size});
  const PredictOptions options{.passes = passes, .masks = Masks::independent};
  const auto logits = sample(net, x, options);
  Tensor<double> mean({1, 2, size}), variance = mean, expected = mean, volumes({1, passes, 2}), winners = volumes;
  for (Index i = 0; i < 2 * size; ++i) {
    Eigen::ArrayXd p(passes);
    for (Index pass = 0; pass < passes; ++pass) {
      const auto own = logits.example(pass);
      p[pass] = 1 / (1 + std::exp(-double{own[i]}));
      volumes[2 * pass + i / size] += p[pass] > 0.5;
      winners[2 * pass + i / size] += own[i] > own[(i + size) % (2 * size)];
    }
    mean[i] = p.mean();
    variance[i] = (p - p.mean()).square().sum() / (passes - 1);
    expected[i] = -(p * p.log() + (1 - p) * (1 - p).log()).mean();
  }
  const auto result = classify(net, x, options, Activation::sigmoid);
  CHECK(relative_error(result.probabilities, mean) < 1e-5);
  CHECK(relative_error(result.variance, variance) < 1e-5);
  CHECK(relative_error(result.expected_entropy, expected) < 1e-5);
  CHECK(relative_error(result.volumes, volumes) == 0);
  CHECK(relative_error(classify(net, x, options).volumes, winners) == 0);
}

TEST_CASE("a structure's agreement is the Dice overlap of the pairs of passes") {
  constexpr Index passes = 6, size = 40;
  const Sequential<> net{Dropout{0.4}};
  const auto x = noise({1, 2, size});
  const auto logits = sample(net, x, {.passes = passes});
  const auto has = [&](Index pass, Index i) { return logits.example(pass)[size + i] > logits.example(pass)[i]; };
  double both = 0, either = 0;
  for (Index a = 0; a < passes; ++a) {
    for (Index b = 0; b < a; ++b) {
      for (Index i = 0; i < size; ++i) both += 2 * (has(a, i) && has(b, i)), either += has(a, i) + has(b, i);
    }
  }
  const auto result = classify(net, x, {.passes = passes});
  CHECK(result.agreement[1] == Approx(both / either));
  CHECK(result.quality[0] == Approx(both / either));
}

TEST_CASE("a class that is ruled out adds nothing to the entropies") {
  const Tensor<float> logits({1, 3}, {0, 0, -INFINITY});
  const Sequential<> identity{Dropout{}};
  CHECK(classify(identity, logits, {.dropout = 0.0}).expected_entropy[0] == Approx(std::log(2)));
  CHECK(classify(identity, logits, {.dropout = 0.0}, Activation::sigmoid).expected_entropy[2] == 0);
}

TEST_CASE("softmax survives logits whose exponential does not") {
  const auto p = evaluate(AnyLayer<>(Softmax{}), Tensor<float>({1, 3}, {1000, -1000, 1000}));
  CHECK(relative_error(p, Tensor<float>({1, 3}, {0.5, 0, 0.5})) < 1e-6);
}

TEST_CASE("the calibration error is the binned gap between confidence and accuracy") {
  // Four at 0.9 of which three are right, and two at 0.6 that are both right.
  const Tensor<float> p({6, 2}, {0.9, 0.1, 0.9, 0.1, 0.1, 0.9, 0.1, 0.9, 0.6, 0.4, 0.4, 0.6});
  const Tensor<float> labels(Shape{6}, {0, 0, 1, 0, 0, 1});
  CHECK(calibration_error(p, labels) == Approx((4 * 0.15 + 2 * 0.4) / 6));
  CHECK(calibration_error(p, labels, 1) == Approx(5.0 / 6 - 0.8));
  CHECK(relative_error(most_probable(one_hot(labels, 2)), Tensor<float>({6, 1}, labels.values())) == 0);
  CHECK_THROWS_AS(one_hot(Tensor<float>(Shape{1}, {2}), 2), ArgumentError);
  CHECK_THROWS_AS(calibration_error(p, Tensor<float>(Shape{5})), ShapeError);
}

TEST_CASE("the classes lie along the axis that the last layer made, and a softmax is not applied twice") {
  Random random(0);
  const Linear<> head(6, 4, random);
  const auto logits = [&](const Var<>& x, const Pass& pass) { return head(dropout(x * 5.0, 0.3, pass)); };
  const auto x = noise({2, 5, 6});
  const auto expected = classify([&](const Var<>& v, const Pass& pass) { return transpose(logits(v, pass), 1, 2); }, x);
  REQUIRE(expected.probabilities.shape() == Shape{2, 4, 5});
  const auto check = [&](const Classification<float>& result) {
    const auto moved = [](const Tensor<float>& y) {
      return evaluate([](const Var<>& v) { return transpose(v, 1, 2); }, y);
    };
    CHECK(relative_error(moved(result.probabilities), expected.probabilities) < 1e-5);
    CHECK(relative_error(moved(result.mutual_information), expected.mutual_information) < 1e-4);
    CHECK(relative_error(result.volumes, expected.volumes) == 0);
  };
  check(classify(logits, x));
  check(classify(logits, x, {.axis = -1}));
  check(classify([&](const Var<>& v, const Pass& pass) { return softmax(logits(v, pass), -1); }, x));
  check(classify([&](const Var<>& v, const Pass& pass) { return exp(log_softmax(logits(v, pass), -1)); }, x));
  CHECK(classify(logits, x, {.axis = 1}).mutual_information.shape() == Shape{2, 1, 4});
}

TEST_CASE("NaN never reads as certain") {
  auto x = noise({1, 3, 4});
  x[5] = NAN;
  const auto result = classify(Sequential<>{Softplus{}, Dropout{0.01}}, x, {.passes = 4});
  for (const auto* entropy : {&result.predictive_entropy, &result.expected_entropy, &result.mutual_information}) {
    CHECK(std::isnan((*entropy)[1]));
    CHECK(std::isfinite((*entropy)[0]));
  }
}

}  // namespace mcdrop::test
