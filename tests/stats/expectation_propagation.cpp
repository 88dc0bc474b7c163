#include "mcdrop/stats/expectation_propagation.hpp"

#include <doctest/doctest.h>

#include "mcdrop/core/random.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::propagation {

TEST_CASE("expectation propagation gives the moments and the evidence of a sum over a grid") {
  const std::vector<UniformMixture> priors{{{{0, 1, 1}}}, {{{0, 1, 0.7}, {1, 2, 0.3}}}};
  Random random(1);
  for (int repeat = 0; repeat < 10; ++repeat) {
    const double coupling = random.uniform(-6, 6);
    const Eigen::MatrixXd precision{{12, coupling}, {coupling, 8}};
    const GaussianLikelihood likelihood{precision * Eigen::VectorXd{{random.uniform(-0.3, 1.3), random.uniform(0, 2)}},
                                        precision};
    double mass = 0, first = 0, second = 0;
    for (int i = 0; i < 100; ++i) {
      for (int j = 0; j < 200; ++j) {
        const double x = (i + 0.5) / 100, y = (j + 0.5) / 100;
        const double weight = 1e-4 * (y < 1 ? 0.7 : 0.3) *
                              std::exp(likelihood.information[0] * x + likelihood.information[1] * y - 6 * x * x -
                                       coupling * x * y - 4 * y * y);
        mass += weight;
        first += weight * x;
        second += weight * x * x;
      }
    }
    const auto [posterior, log_evidence] = propagate_expectations(likelihood, priors);
    CHECK(std::abs(posterior.mean[0] - first / mass) < 0.01);
    CHECK(posterior.sd()[0] / std::sqrt(second / mass - std::pow(first / mass, 2)) == Approx(1).epsilon(0.02));
    CHECK(std::abs(log_evidence - std::log(mass)) < 0.03);
  }
}

TEST_CASE("a likelihood far outside the prior ends at its edge") {
  const auto [posterior, log_evidence] =
      propagate_expectations({Eigen::VectorXd{{-1e4}}, Eigen::MatrixXd{{1e4}}}, {{{{0, 1, 1}}}});
  CHECK(std::abs(posterior.mean[0]) < 0.005);
  CHECK(std::isfinite(log_evidence));
}

TEST_CASE("the spread of a ratio is that of draws") {
  const Gaussian ratio = Gaussian{Eigen::VectorXd{{30, 20}}, Eigen::MatrixXd{{2, 0.5}, {0.5, 0.25}}}.over(1);
  Random random(2);
  double squares = 0;
  for (int draw = 0; draw < 20000; ++draw) {
    const double shared = random.normal();
    squares += std::pow((30 + shared + random.normal()) / (20 + shared / 2) - 1.5, 2) / 20000;
  }
  CHECK(ratio.mean[0] == 1.5);
  CHECK(ratio.sd()[0] / std::sqrt(squares) == Approx(1).epsilon(0.01));
  CHECK(ratio.sd()[1] == 0);
}

}  // namespace mcdrop::test::propagation
