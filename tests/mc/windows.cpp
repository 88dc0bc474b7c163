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
