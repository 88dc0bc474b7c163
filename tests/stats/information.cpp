#include "mcdrop/stats/information.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/io/file.hpp"
#include "support/approx.hpp"

namespace mcdrop::test {

TEST_CASE("histograms agree with NumPy, and information with scikit-learn") {
  const auto cases = nlohmann::json::parse(read_file(MCDROP_TESTS "/oracles/information.json"));
  REQUIRE(cases.size() == 3);
  for (const auto& expected : cases) {
    INFO(expected["name"].dump());
    const auto histogram = joint_histogram(expected["x"].get<std::vector<double>>(),
                                           expected["y"].get<std::vector<double>>(), expected["bins"].get<Index>());
    CHECK(histogram.counts == expected["counts"].get<std::vector<Index>>());
    CHECK(std::abs(information(histogram).entropy_x - expected["entropy_x"].get<double>()) < 1e-12);
    CHECK(std::abs(information(histogram).entropy_y - expected["entropy_y"].get<double>()) < 1e-12);
    CHECK(std::abs(mutual_information(histogram) - expected["mutual"].get<double>()) < 1e-12);
  }
}

TEST_CASE("mutual information is symmetric, ignores scale, and is the entropy for a variable with itself") {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const Index bins = 1 + random.below(40);
    std::vector<float> x, y, scaled;
    for (Index n = 1 + random.below(300); n > 0; --n) {
      x.push_back(random.normal());
      y.push_back(x.back() + random.normal());
      scaled.push_back(0x1p-14 * y.back());
    }
    const Information bits = information(joint_histogram(x, y, bins));
    CHECK(bits.entropy_x <= std::log2(bins) + 1e-12);
    CHECK(mutual_information(joint_histogram(y, x, bins)) == Approx(bits.mutual));
    CHECK(mutual_information(joint_histogram(x, scaled, bins)) == bits.mutual);
    CHECK(mutual_information(joint_histogram(x, x, bins)) == Approx(bits.entropy_x));
  }
}

TEST_CASE("constant and empty samples carry no information") {
  const std::vector<float> ramp{1, 2, 3, 4}, constant(4, 7), none;
  const Information bits = information(joint_histogram(ramp, constant, 4));
  CHECK(bits.entropy_x == 2);
  CHECK(bits.entropy_y == 0);
  CHECK(bits.mutual == 0);
  CHECK(bits.explained() == 0);
  CHECK(information(joint_histogram(none, none, 4)).entropy_x == 0);
}

TEST_CASE("a histogram refuses unequal lengths, no bins and values that are not finite") {
  const std::vector<float> pair{1, 2};
  CHECK_THROWS_AS(joint_histogram(pair, std::vector<float>{1}, 4), ShapeError);
  CHECK_THROWS_AS(joint_histogram(pair, pair, 0), ArgumentError);
  CHECK_THROWS_AS(joint_histogram(pair, std::vector<float>{1, NAN}, 4), ArgumentError);
}

}  // namespace mcdrop::test
