#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"
#include "support/widths.hpp"

namespace mcdrop::test {

TEST_CASE("orthogonal masks at rate 1/2 are uncorrelated, also between the two ends of a network") {
  for (const Index passes : {2, 4, 8, 12, 20, 24, 32, 44, 48, 60, 68, 72, 80, 84, 104, 108, 128, 256}) {
    const Index columns = std::min<Index>(passes, 128) - 1;
    const std::vector<OrthogonalMasks::Site> sites{
        {{0, 0.5}, columns / 2}, {{1, 0.5}, 300}, {{2, 0.5}, columns - columns / 2}};
    const OrthogonalMasks masks(passes, sites);
    Eigen::MatrixXi signs = Eigen::MatrixXi::Ones(passes, columns + 1);
    for (Index pass = 0; pass < passes; ++pass) {
      Index column = 1;
      for (const auto& [site, units] : {sites.front(), sites.back()}) {
        const Mask mask = masks.mask(3, site, pass);
        for (Index unit = 0; unit < units; ++unit) signs(pass, column++) = mask.keeps(unit) ? 1 : -1;
      }
    }
    INFO(passes, " passes");
    const Eigen::MatrixXi products = signs.transpose().lazyProduct(signs);
    CHECK((products.array() == passes * Eigen::MatrixXi::Identity(columns + 1, columns + 1).array()).all());
  }
}

TEST_CASE("at any rate and number of passes, each unit is dropped its share of times, to within one") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Index passes = 2 + random.below(127), unit = random.below(5000);
    const DropoutSite site{0, trial % 3 == 0 ? 0.5 : random.uniform()};
    const OrthogonalMasks masks(passes, {{site, 5000}});
    double dropped = 0;
    for (Index pass = 0; pass < passes; ++pass) dropped += masks.mask(trial, site, pass).keeps(unit) ? 0 : 1;
    CHECK(std::abs(dropped - site.rate * passes) < 1);
  }
}

TEST_CASE("each orthogonal pass is a Bernoulli draw: over seeds, every pattern has its probability") {
  constexpr int seeds = 8000;
  for (const double rate : {0.3, 0.5}) {
    const DropoutSite site{0, rate};
    const OrthogonalMasks masks(4, {{site, 4}});  // At rate 1/2, the first and the last unit share a column.
    for (const Index pass : {0, 3}) {
      std::array<int, 16> counts{};
      for (int seed = 0; seed < seeds; ++seed) {
        const Mask mask = masks.mask(seed, site, pass);
        ++counts[mask.keeps(0) + 2 * mask.keeps(1) + 4 * mask.keeps(2) + 8 * mask.keeps(3)];
      }
      for (unsigned pattern = 0; pattern < 16; ++pattern) {
        const int kept = std::popcount(pattern);
        const double expected = seeds * std::pow(1 - rate, kept) * std::pow(rate, 4 - kept);
        CHECK(std::abs(counts[pattern] - expected) < 4.5 * std::sqrt(expected));
      }
    }
  }
}

TEST_CASE("the variance of a sum of dropped-out units is unbiased, however few the passes") {
  constexpr int seeds = 600;
  const Tensor<float> x({1, 40}, std::vector<float>(40, 1));
  Random random(0);
  Linear<> total(40, 1, {.bias = false}, random);
  total.weight = x;
  for (const auto& [rate, passes] : {std::pair{0.5, 2}, {0.5, 7}, {0.05, 3}, {0.3, 10}, {0.1, 150}}) {
    double sum = 0, squares = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      const PredictOptions options{.passes = passes, .seed = static_cast<std::uint64_t>(seed), .threads = 1};
      const auto sampled = [](Index, Index, std::span<const float>) {};  // With an observer there is no closed form.
      const double ratio =
          predict(Sequential<>{Dropout{rate}, total}, x, options, sampled).variance[0] / (40 * rate / (1 - rate));
      sum += ratio / seeds;
      squares += ratio * ratio / seeds;
    }
    CHECK(std::abs(sum - 1) < 4 * std::sqrt((squares - sum * sum) / seeds));
  }
}

TEST_CASE("the CPU back end draws the reference's orthogonal masks") {
  const auto x = noise({2, 3, 700});
  for (const double rate : {0.2, 0.5}) {
    const PredictOptions options{.passes = 27, .dropout = rate};
    const auto expected = sample(Sequential<float, Reference>{Dropout{}, Flatten{}, Dropout{}}, x, options);
    for_each_width([&](int) {
      CHECK(relative_error(sample(Sequential<>{Dropout{}, Flatten{}, Dropout{}}, x, options), expected) < 1e-6);
    });
  }
}

}  // namespace mcdrop::test
