#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

TEST_CASE("a network that sees one position at a time gives the same in any windows") {
  Random random(0);
  const Sequential<> net{Conv3d<>(2, 6, random), Tanh{}, ChannelDropout{}, Conv3d<>(6, 3, random), Tanh{}};
  const auto x = noise({2, 2, 5, 13, 20});
  const auto whole = classify(net, x, {.passes = 11});
  for (int trial = 0; trial < 8; ++trial) {
    const PredictOptions options{.passes = 11,
                                 .window = {1 + random.below(8), 3 + random.below(14), 4 + random.below(20)},
                                 .overlap = random.uniform(0, 0.6)};
    const auto pieced = classify(net, x, options);
    CHECK(relative_error(pieced.probabilities, whole.probabilities) < 1e-5);
    CHECK(relative_error(pieced.variance, whole.variance) < 1e-4);
    CHECK(relative_error(pieced.volumes, whole.volumes) < 0.002);
    CHECK(relative_error(evaluate(net, x, options), evaluate(net, x)) < 1e-5);
  }
}

TEST_CASE("with dropout of elements, windows leave no seams and keep the spread of a volume") {
  const Sequential<> net{Dropout{0.3}, [](const Var<>& x) { return tanh(x - 1.0); }};
  const Tensor<float> ones({1, 1, 40, 40}, std::vector<float>(1600, 1));
  const PredictOptions options{.passes = 400, .masks = Masks::independent, .window = {8, 8}, .overlap = 0.5};
  const auto whole = classify(net, ones, {.passes = 400}), pieced = classify(net, ones, options);
  CHECK(relative_error(pieced.mutual_information, whole.mutual_information) < 0.25);
  CHECK(as_matrix(pieced.variance).mean() == Approx(as_matrix(whole.variance).mean()).epsilon(0.02));
  double squares = 0;
  for (Index pass = 0; pass < 400; ++pass) squares += std::pow(pieced.volumes[2 * pass] - 0.3 * 1600, 2) / 400;
  CHECK(squares == Approx(1600 * 0.3 * 0.7).epsilon(0.25));
}

TEST_CASE("a window may span an axis, have an overlap for each, or lie in the slices of a volume") {
  const auto own_mean = [](const Var<>& x) { return expand(mean(mean(x, 2), 3), x.shape()); };
  const Tensor<float> volume({1, 1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const auto blended = evaluate(own_mean, volume, {.window = {-1, 1}, .overlaps = {0.5, 0}});
  CHECK(relative_error(blended, Tensor<float>(volume.shape(), {1, 2, 1, 2, 5, 6, 5, 6})) < 1e-6);
}

TEST_CASE("windows that overlap are blended by a Gaussian an eighth of a window wide") {
  // Each window gives its own mean everywhere. They start at 0 and at 4, and their means are 3.5 and 7.5.
  const auto own_mean = [](const Var<>& x) { return expand(mean(x, 2), x.shape()); };
  const Tensor<float> ramp({1, 1, 12}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const auto blended = evaluate(own_mean, ramp, {.window = {8}, .overlap = 0.5});
  const double near = std::exp(-1.5 * 1.5 / 2), far = std::exp(-2.5 * 2.5 / 2);
  CHECK(blended[3] == Approx(3.5));
  CHECK(blended[5] == Approx((3.5 * near + 7.5 * far) / (near + far)));
  CHECK(blended[8] == Approx(7.5));
  CHECK(evaluate(own_mean, ramp, {.window = {24}})[0] == Approx(66.0 / 24));

  CHECK_THROWS_AS(evaluate(own_mean, ramp, {.window = {8, 8}}), ArgumentError);
  CHECK_THROWS_AS(evaluate(own_mean, ramp, {.window = {8}, .overlap = 1}), ArgumentError);
  CHECK_THROWS_AS(evaluate(AnyLayer<>(MaxPool{}), ramp, {.window = {8}}), ShapeError);
}

}  // namespace mcdrop::test
