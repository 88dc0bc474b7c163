#include <doctest/doctest.h>

#include "mcdrop/stats/bayesian_optimisation.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::optimisation {

TEST_CASE("a Gaussian process through two points is what the formulas give by hand") {
  const GaussianProcess process(Eigen::MatrixXd{{0, 1}}, Eigen::VectorXd{{3, 7}},
                                {.length = std::sqrt(5), .noise = 0.1});
  const auto matern = [](double r) { return (1 + r + r * r / 3) * std::exp(-r); };
  const double near = matern(0.25), far = matern(0.75), across = matern(1);
  const auto [mean, sd] = process(Eigen::VectorXd{{0.25}});
  CHECK(mean == Approx(5 + 2 * (far - near) / (1.1 - across)));
  CHECK(sd * sd ==
        Approx(4 * (1 - (1.1 * (near * near + far * far) - 2 * across * near * far) / (1.21 - across * across))));
  CHECK_THROWS_AS(process(Eigen::VectorXd{{0, 0}}), ShapeError);
}

TEST_CASE("expected improvement is the mean improvement of draws") {
  Random random(1);
  double sum = 0;
  for (int draw = 0; draw < 40000; ++draw) sum += std::max(0.5 - random.normal(1, 2), 0.0);
  CHECK(std::abs(expected_improvement({1, 2}, 0.5) - sum / 40000) < 0.015);
  CHECK(expected_improvement({0.25, 0}, 1) == 0.75);
}

TEST_CASE("30 trials find the minimum of Branin's function, though some of them fail") {
  const auto branin = [](const Eigen::VectorXd& point) {
    using std::numbers::pi;
    const double x = 15 * point[0] - 5, y = 15 * point[1];
    if (x > 0 && y > 12) return std::nan("");
    return std::pow(y - 5.1 * x * x / (4 * pi * pi) + 5 * x / pi - 6, 2) + 10 * (1 - 1 / (8 * pi)) * std::cos(x) + 10;
  };
  const std::vector<Trial> trials = minimise(branin, 2, {.trials = 30});
  CHECK(trials.size() == 30);
  // The minimum is 0.398, and only 0.4 % of the square is below 0.6.
  CHECK(std::ranges::min(trials, {}, &Trial::value).value < 0.6);
  CHECK(minimise(branin, 2, {.trials = 6}).back().point == trials[5].point);
}

}  // namespace mcdrop::test::optimisation
