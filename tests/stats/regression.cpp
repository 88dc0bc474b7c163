#include "mcdrop/stats/regression.hpp"

#include <doctest/doctest.h>

#include "mcdrop/core/random.hpp"
#include "mcdrop/stats/uncertainty.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::regression {

using Eigen::MatrixXd;

TEST_CASE("regression gives the textbook line through four points") {
  const MatrixXd basis{{1, 1}, {1, 2}, {1, 3}, {1, 4}};
  const MatrixXd y{{6}, {5}, {7}, {10}};
  CHECK(regress(basis, y).isApprox(MatrixXd{{3.5}, {1.4}}));
  CHECK(regression_slope(basis.col(1), y) == Approx(1.4));
}

TEST_CASE("at the solution of a regression, the gradient of its cost is zero") {
  Random random(1);
  const auto draw = [&](Index rows, Index columns) -> MatrixXd {
    return MatrixXd::NullaryExpr(rows, columns, [&] { return random.normal(); });
  };
  for (int trial = 0; trial < 30; ++trial) {
    const Index columns = 1 + random.below(20), rows = columns + 3 + random.below(50);
    const MatrixXd basis = draw(rows, columns), y = draw(rows, 3);
    const double ridge = trial % 2 == 0 ? 0 : random.uniform(0, 5);
    const MatrixXd x = regress(basis, y, ridge);
    const MatrixXd residual = basis * x - y;
    CHECK((MatrixXd(basis.transpose()) * residual + ridge * x).norm() < 1e-9);
  }
}

TEST_CASE("regression refuses dependent columns and a wrong length") {
  const MatrixXd dependent{{1, 0.1}, {2, 0.2}, {3, 0.3}};
  CHECK_THROWS_AS(regress(dependent, MatrixXd::Ones(3, 1)), ArgumentError);
  CHECK(regress(dependent, MatrixXd::Ones(3, 1), 1).allFinite());
  CHECK_THROWS_AS(regress(dependent, MatrixXd::Ones(4, 1)), ShapeError);
}

TEST_CASE("aleatoric and epistemic variance add up to the variance of draws from the passes") {
  const MatrixXd means{{1, 2, 6}}, variances{{1, 4, 0.25}};
  CHECK(epistemic_variance(means)[0] == Approx(14.0 / 3));
  CHECK(aleatoric_variance(variances.array().log())[0] == Approx(1.75));
  CHECK_THROWS_AS(epistemic_variance(MatrixXd::Ones(3, 1)), ArgumentError);

  Random random(2);
  const Index passes = 40000;
  MatrixXd centres(1, passes), log_variances(1, passes);
  double squares = 0;
  for (Index pass = 0; pass < passes; ++pass) {
    centres(0, pass) = random.normal(0, 2);
    log_variances(0, pass) = random.uniform(-1, 3);
    squares += std::pow(random.normal(centres(0, pass), std::exp(log_variances(0, pass) / 2)), 2);
  }
  CHECK(aleatoric_variance(log_variances)[0] + epistemic_variance(centres)[0] ==
        Approx(squares / passes).epsilon(0.03));
}

TEST_CASE("where each of two separate signals has an SD in proportion to it, %uncertainty is twice that share") {
  const MatrixXd basis{{1, 0}, {-2, 0}, {0, 3}, {0, 1}};
  const MatrixXd coefficients{{10}, {4}};
  const MatrixXd sd{{0.5}, {1}, {2.4}, {0.8}};  // 5 % of the first signal, 20 % of the second.
  const MatrixXd two_sd = two_sd_coefficients(basis, sd.cwiseAbs2());
  CHECK(percent_uncertainty(two_sd, coefficients).isApprox(MatrixXd{{10}, {40}}));
  CHECK(percent_uncertainty(two_sd, MatrixXd::Zero(2, 1)) == MatrixXd::Constant(2, 1, 999));
}

}  // namespace mcdrop::test::regression
