#include "mcdrop/core/random.hpp"

#include <doctest/doctest.h>

#include "mcdrop/core/mask.hpp"

namespace mcdrop::test {

TEST_CASE("the stream of seed 0 starts with Philox4x32-10's published answer") {
  Random random(0);
  for (const std::uint32_t word : {0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}) CHECK(random.bits() == word);
}

TEST_CASE("a fork depends on its label, and not on what was drawn before") {
  Random used(1);
  used.bits();
  CHECK(used.fork(4).bits() == Random(1).fork(4).bits());
  CHECK(used.fork(4).bits() != used.fork(5).bits());
}

TEST_CASE("masks keep their share, independently between units, draws, sites and seeds") {
  constexpr Index count = 40'000;
  for (const double rate : {0.05, 0.5, 0.9}) {
    const auto check_share = [&](double expected, auto happens) {
      double share = 0;
      for (Index i = 0; i < count; ++i) share += happens(i) ? 1.0 / count : 0;
      CHECK(std::abs(share - expected) < 4.5 * std::sqrt(expected * (1 - expected) / count));
    };
    const Mask mask(1, {2, rate}, 3);
    const double keep = 1 - rate;
    check_share(keep, [&](Index unit) { return mask.keeps(unit); });
    check_share(keep, [&](Index draw) { return Mask(1, {2, rate}, draw).keeps(0); });
    check_share(keep * keep, [&](Index i) { return mask.keeps(2 * i) && mask.keeps(2 * i + 1); });
    for (const Mask& other :
         {Mask(0, {2, rate}, 3), Mask(1, {3, rate}, 3), Mask(1, {2, rate}, 4), Mask(1, {3, rate}, 2)}) {
      check_share(keep * keep, [&](Index unit) { return mask.keeps(unit) && other.keeps(unit); });
    }
  }
}

}  // namespace mcdrop::test
