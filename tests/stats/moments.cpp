#include "mcdrop/stats/moments.hpp"

#include <doctest/doctest.h>

#include "mcdrop/backend/reference/reference.hpp"
#include "support/approx.hpp"

namespace mcdrop::test {

TEST_CASE("moments merge at any split, also far from zero") {
  const std::array samples{1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16};
  for (std::size_t split = 0; split <= samples.size(); ++split) {
    Moments<Reference> first(1), second(1);
    for (std::size_t i = 0; i < samples.size(); ++i) (i < split ? first : second).add(&samples[i]);
    first.merge(second);
    CHECK(first.count() == 4);
    CHECK(first.means()[0] - 1e9 == Approx(10));
    CHECK(first.squares()[0] / 3 == Approx(30));
  }
}

}  // namespace mcdrop::test
