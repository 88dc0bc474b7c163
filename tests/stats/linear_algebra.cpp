#include "mcdrop/stats/linear_algebra.hpp"

#include <doctest/doctest.h>

#include "mcdrop/backend/cpu/dispatch.hpp"
#include "mcdrop/core/random.hpp"
#include "mcdrop/stats/principal_components.hpp"

namespace mcdrop::test::linear_algebra {

Eigen::MatrixXd random_matrix(Index rows, Index columns, Random& random) {
  return Eigen::MatrixXd::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

TEST_CASE("a product matches the plain sums at any size and vector width") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    cpu::vector_width() = std::min(4 << trial % 3, cpu::native_width());
    const Eigen::MatrixXd a = random_matrix(1 + random.below(40), 1 + random.below(20), random);
    const Eigen::MatrixXd b = random_matrix(a.cols(), 1 + random.below(15), random);
    CHECK(product(a, b).isApprox(a.lazyProduct(b), 1e-13));
  }
  cpu::vector_width() = cpu::native_width();
  CHECK_THROWS_AS(product(Eigen::MatrixXd::Ones(2, 3), Eigen::MatrixXd::Ones(2, 3)), ShapeError);
}

TEST_CASE("the quick leading components have the variances of the exact ones") {
  Random random(2);
  const Eigen::VectorXd sizes = Eigen::ArrayXd::LinSpaced(40, 0, -12).exp();
  const Eigen::MatrixXd draws = sizes.asDiagonal() * random_matrix(40, 300, random);
  CHECK(leading_components(draws, 6).variances.isApprox(principal_components(draws, 6).variances, 1e-6));
}

}  // namespace mcdrop::test::linear_algebra
