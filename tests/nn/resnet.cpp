#include "mcdrop/models/resnet.hpp"

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test::resnet {

const ResNetOptions small{.inputs = 2,
                          .length = 37,
                          .outputs = 3,
                          .stem = {4, 2},
                          .stem_kernel = 5,
                          .blocks = {{4, 1}, {6, 2}},
                          .kernel = 3,
                          .hidden = {10},
                          .dropout = 0.1};

TEST_CASE("a ResNet has the parameters that its options imply, and agrees with the reference back end") {
  Random random(1);
  const ResNet<> net(small, random);
  const Index norm = 4;  // Numbers per channel. The length goes from 37 to 19 to 10.
  CHECK(parameter_count(net) == (2 * 5 + norm) * 4 + 2 * (4 * 3 + norm) * 4 + (4 * 3 + 6 * 3 + 4 + 3 * norm) * 6 +
                                    (6 * 10 + norm) * 10 + (10 + 1) * 3);

  ResNet<double, Reference> plain(small, random);
  load_state(plain, state(net));
  const auto passes = sample(net, noise({5, 2, 37}), {.passes = 4});
  CHECK(passes.shape() == Shape{20, 3});
  CHECK(relative_error(passes, sample(plain, noise<double>({5, 2, 37}), {.passes = 4})) < 1e-5);
  CHECK(passes[0] != passes[3]);
}

TEST_CASE("a ResNet refuses another length, an even kernel and a zero stride") {
  Random random(1);
  CHECK_THROWS_AS(evaluate(ResNet<>(small, random), noise({1, 2, 38})), ShapeError);
  CHECK_THROWS_AS(ResNet<>({.stem_kernel = 4}, random), ArgumentError);
  CHECK_THROWS_AS(ResNet<>({.blocks = {{8, 0}}}, random), ArgumentError);
}

}  // namespace mcdrop::test::resnet
