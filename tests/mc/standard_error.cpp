// Monte Carlo errors and biases. The oracle is the spread between seeds, or a very long run.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

inline auto small_classifier(double rate) {
  Random random(5);
  return prepare(Sequential<>{Linear<>(4, 24, random), Relu{}, Dropout{rate}, Linear<>(24, 16, random), Relu{},
                              Dropout{rate}, Linear<>(16, 3, random), [](const Var<>& x) { return x * 8.0; }});
}

inline double total_of(const Tensor<float>& x) { return as_matrix(x).sum(); }

TEST_CASE("the standard error is the spread of the mean between seeds") {
  constexpr int seeds = 200;
  const auto x = noise({6, 4});
  for (const double rate : {0.1, 0.5}) {
    const auto net = small_classifier(rate);
    for (PredictOptions options :
         {PredictOptions{.passes = 20}, {.passes = 53}, {.passes = 9, .masks = Masks::independent}}) {
      Eigen::MatrixXd means(18, seeds);
      double stated = 0;
      for (options.seed = 0, options.threads = 1; options.seed < seeds; ++options.seed) {
        const auto result = predict(net, x, options);
        means.col(static_cast<Index>(options.seed)) = as_matrix(result.mean).reshaped().cast<double>();
        stated += as_matrix(result.standard_error).squaredNorm() / seeds;
      }
      const double observed = (means.colwise() - means.rowwise().mean()).squaredNorm() / (seeds - 1);
      CHECK(std::abs(std::sqrt(stated / observed) - 1) < 0.12);
    }
  }
}

TEST_CASE("until stops each example by its own error, whatever the batch and the threads") {
  const auto net = small_classifier(0.2);
  const auto x = noise({12, 4});
  const PredictOptions options{.passes = 3000, .until = 0.01};
  const auto result = classify(net, x, options);
  CHECK(std::ranges::max(result.standard_error.values()) < 0.01);
  CHECK(std::ranges::max(result.passes) < 3000);
  CHECK(std::ranges::max(result.passes) > std::ranges::min(result.passes));
  const auto truth = classify(net, x, {.passes = 20'000, .seed = 1});
  CHECK((as_matrix(result.probabilities) - as_matrix(truth.probabilities)).norm() / 6 < 0.012);
  const auto alone = classify(net, Tensor<float>({1, 4}, x.example(7)), {.passes = 3000, .threads = 1, .until = 0.01});
  CHECK(alone.passes[0] == result.passes[7]);
  CHECK(alone.probabilities[0] == Approx(result.probabilities[21]));
  CHECK(classify(net, x, {.passes = 40, .until = 1e-9}).passes[0] == 40);
  CHECK_THROWS_AS(predict(net, x, {.until = 0}), ArgumentError);
}

TEST_CASE("the mutual information of few passes is less biased than the plain difference of the entropies") {
  const auto net = small_classifier(0.1);
  const auto x = noise({20, 4});
  const double truth = total_of(classify(net, x, {.passes = 20'000}).mutual_information);
  double corrected = 0, plain = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const auto result = classify(net, x, {.passes = 8, .seed = seed, .threads = 1});
    corrected += total_of(result.mutual_information) / 400;
    plain += (total_of(result.predictive_entropy) - total_of(result.expected_entropy)) / 400;
  }
  CHECK(plain / truth < 0.95);
  CHECK(std::abs(corrected / truth - 1) < 0.035);
}

TEST_CASE("the variance is right where the rates are mixed") {
  const Tensor<float> ones({1, 4000}, std::vector<float>(4000, 1));
  const auto net = [](const Var<>& x, const Pass& pass) {
    const auto halved = dropout(x, 0.5, pass);
    return relu(halved + dropout(x, 0.02, pass) * 1e-3);
  };
  for (const Index passes : {4, 7, 50})
    CHECK(total_of(predict(net, ones, {.passes = passes}).variance) == Approx(4000).epsilon(0.03));
}

TEST_CASE("an example's own masks follow from its number, whatever the batch") {
  const auto check = [](const auto& net, const Shape& shape) {
    const Tensor<float> ones(shape, std::vector<float>(shape.size(), 1));
    const auto own = sample(net, ones, {.passes = 6, .share_masks = false});
    const auto last = sample(net, Tensor<float>(shape.with_batch(1), ones.example(0)),
                             {.passes = 6, .share_masks = false, .first_example = 2});
    CHECK(relative_error(last, Tensor<float>(last.shape(), own.values().last(last.size()))) < 1e-5);
    CHECK(relative_error(last, Tensor<float>(last.shape(), own.values().first(last.size()))) > 0.01);
  };
  Random random(0);
  check(small_classifier(0.5), {3, 4});
  check(Sequential<>{Conv2d<>(1, 16, random), ChannelDropout{}, Conv2d<>(16, 2, random)}, {3, 1, 9, 9});
}

TEST_CASE("a predicted noise level adds its mean to the variance of the passes") {
  const auto net = [](const Var<>& x, const Pass& pass) {
    const auto y = dropout(x, 0.5, pass);
    return Vars<>{{"mean", y}, {"noise", y}};
  };
  const auto result = predict(net, Tensor<float>({1, 1}, {1}), {.passes = 40, .log_variance = "noise"});
  CHECK(result.mean[0] == Approx(1));
  CHECK(result.epistemic[0] == Approx(1));
  CHECK(result.aleatoric[0] == Approx((1 + std::exp(2)) / 2));
  CHECK(result.variance[0] == result.epistemic[0] + result.aleatoric[0]);
}

}  // namespace mcdrop::test
