#include "mcdrop/stats/calibration.hpp"

#include <doctest/doctest.h>

#include "mcdrop/core/random.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::calibration {

Eigen::ArrayXd normals(Index count, Random& random) {
  return Eigen::ArrayXd::NullaryExpr(count, [&] { return random.normal(); });
}

TEST_CASE("coverage counts the intervals that hold their truth, ends included") {
  const Eigen::ArrayXd low{{0, 0, 0, 0}}, high{{1, 1, 1, 1}};
  CHECK(coverage(low, high, Eigen::ArrayXd{{0, 0.5, 1.5, NAN}}) == 0.5);
  CHECK_THROWS_AS(coverage(low, high, Eigen::ArrayXd{{0.5}}), ShapeError);
}

TEST_CASE("a conformal quantile is the score of rank ⌈level (n + 1)⌉, and infinite if there is none") {
  const Eigen::ArrayXd scores{{9, 1, 8, 2, 7, 3, 6, 4, 5}};
  CHECK(conformal_quantile(scores, 0.5) == 5);
  CHECK(conformal_quantile(scores, 0.9) == 9);
  CHECK(conformal_quantile(scores, 0.91) == HUGE_VAL);
  CHECK(conformal_quantile(Eigen::ArrayXd{{NAN, 1, 2}}, 0.5) == 2);
  CHECK_THROWS_AS(conformal_quantile(scores, 1), ArgumentError);
}

TEST_CASE("conformal scaling gives the stated coverage from 19 errors, however wrong the SDs and the tails") {
  Random random(1);
  double held = 0;
  for (int repeat = 0; repeat < 4000; ++repeat) {
    const Eigen::ArrayXd sds = normals(20, random).exp(), errors = 3 * normals(20, random).cube();
    held += std::abs(errors[19]) <= conformal_scale(errors.head(19), sds.head(19), 0.9) * sds[19] ? 1 : 0;
  }
  CHECK(std::abs(held / 4000 - 0.9) < 0.015);
}

TEST_CASE("a reliability curve is the diagonal for honest SDs, and sags for overconfident ones") {
  Random random(2);
  const Eigen::ArrayXd scores = normals(10000, random);
  for (const auto& [stated, observed] : reliability_curve(scores)) CHECK(std::abs(observed - stated) < 0.015);
  const ReliabilityPoint two_sd = reliability_curve(2 * scores, 4)[2];
  CHECK(two_sd.stated == Approx(0.9545).epsilon(1e-4));
  CHECK(std::abs(two_sd.observed - 0.6827) < 0.015);
}

TEST_CASE("perfect SDs correlate with single errors as theory says, and with binned ones fully") {
  Random random(3);
  const Eigen::ArrayXd sds = Eigen::ArrayXd::LinSpaced(20000, 0, 1), errors = (sds * normals(20000, random)).abs();
  const double share = 2 / std::numbers::pi;
  CHECK(std::abs(correlation(sds, errors) - std::sqrt(share / 12 / (1.0 / 3 - share / 4))) < 0.015);
  CHECK(binned_correlation(sds.reverse(), errors.reverse()) > 0.995);
  CHECK(correlation(sds, Eigen::ArrayXd::Ones(20000)) == 0);
}

}  // namespace mcdrop::test::calibration
