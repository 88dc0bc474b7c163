// The oracle for the last dropout's closed form is sampling it.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// `exact` says that the network's one dropout is to be taken in closed form, so that no seed changes the result.
inline void check_against_sampling(const Sequential<>& net, const Shape& shape, bool exact) {
  constexpr Index passes = 6000;
  const auto x = noise(shape);
  const auto sampled = predict(net, x, {.passes = passes, .masks = Masks::independent});
  const auto closed = predict(net, x, {.passes = exact ? 2 : passes});
  CHECK(relative_error(closed.mean, sampled.mean) < 0.04);
  CHECK(relative_error(closed.variance, sampled.variance) < 0.07);
  const double by_seed =
      relative_error(predict(net, x, {.passes = 2, .seed = 1}).variance, predict(net, x, {.passes = 2}).variance);
  CHECK((by_seed == 0) == exact);
}

TEST_CASE("the last dropout in closed form has the moments that sampling finds") {
  Random random(1);
  BatchNorm<> norm(3);
  norm.weight = noise({3}, 2), norm.bias = noise({3}, 3), norm.running_mean = noise({3}, 4);
  const Conv2d<> mix(3, 3, random), spread(3, 3, {.kernel = 3, .padding = 1}, random);
  const Linear<> first(48, 5, random), second(5, 7, random);
  const AnyLayer<> elements = Dropout{0.3}, channels = ChannelDropout{0.3};
  const auto residual = [&](const Var<>& x, const Pass& pass) { return x + 2.0 * spread(dropout(tanh(x), 0.3, pass)); };
  const Shape small{2, 3, 4, 4};
  int number = 0;
  for (const Sequential<>& net : std::vector<Sequential<>>{{elements},
                                                           {elements, LeakyRelu{-0.4}, spread, mix, norm},
                                                           {elements, norm, Flatten{}, first, second},
                                                           {channels, spread},
                                                           {channels, mix, Upsample{}},
                                                           {channels, AveragePool{}, Upsample{}, spread},
                                                           {channels, GlobalAveragePool{}, Linear<>(3, 2, random)},
                                                           {residual}}) {
    INFO("network ", number);
    check_against_sampling(net, small, true);
    ++number;
  }
  for (const Sequential<>& net : std::vector<Sequential<>>{{elements, spread, Relu{}, channels, mix},
                                                           {elements, AveragePool{}},
                                                           {elements, spread, spread},
                                                           {elements, norm, Relu{}},
                                                           {channels, Flatten{}, first},
                                                           {channels, mix, InstanceNorm{}}}) {
    INFO("network ", number);
    check_against_sampling(net, small, false);
    ++number;
  }
  check_against_sampling({channels, mix}, {1, 3, 17, 17}, true);  // Large enough for the CPU's own kernel.
}

}  // namespace mcdrop::test
