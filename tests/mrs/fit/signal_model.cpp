#include "mcdrop/mrs/fit/signal_model.hpp"

#include <doctest/doctest.h>

#include "mcdrop/stats/principal_components.hpp"
#include "mrs/scans.hpp"

namespace mcdrop::test::signal_model {

using namespace mrs;

TEST_CASE("the signal model's derivatives match finite differences") {
  Acquisition protocol{.mhz = 127.74, .te_ms = 30, .sequence = Localisation::press};
  SUBCASE("of one signal") {}
  SUBCASE("of OFF and ON") {
    protocol = {.mhz = 127.74, .te_ms = 68, .sequence = Localisation::press, .editing = Editing::gaba};
  }
  const auto model = fit_model_for(protocol);
  const WaterLineshape water{6, 50, (-0.002 * Eigen::ArrayXd::LinSpaced(640, 0, 639)).exp()};
  const SignalModel signal(
      *model, {.amplitudes = model->amounts.typical(), .recorded = 500, .water = water, .strays = {{2.7, 5}}});
  Random random(1);
  const Eigen::VectorXd x = Eigen::VectorXd::NullaryExpr(signal.size(), [&](Index p) {
    return random.normal(signal.parameters()[p].mean, 0.2 * signal.parameters()[p].sd);
  });
  const SignalModel::State state = signal.at(x);
  const Eigen::MatrixXd slopes = signal.jacobian(state, true), coarse = signal.jacobian(state, false);
  CHECK(coarse == slopes.leftCols(coarse.cols()));
  for (Index p = 0; p < x.size(); ++p) {
    const Eigen::VectorXd step = 1e-4 * signal.parameters()[p].sd * Eigen::VectorXd::Unit(x.size(), p);
    const Eigen::VectorXd difference = (signal.at(x + step).window - signal.at(x - step).window) / (2 * step[p]);
    CAPTURE(p);
    CHECK((difference - slopes.col(p)).norm() < 1e-5 * difference.norm());
  }
}

TEST_CASE("leading components are orthonormal even where the draws repeat themselves") {
  Random random(5);
  for (int trial = 0; trial < 20; ++trial) {
    const auto normal = [&] { return random.normal(); };
    const Eigen::MatrixXd half =
        product(Eigen::MatrixXd::NullaryExpr(12, 12, normal), Eigen::MatrixXd::NullaryExpr(12, 100, normal));
    const Eigen::MatrixXd directions = leading_components(half.replicate(4, 1), 20).directions;
    CHECK((gram(directions) - Eigen::MatrixXd::Identity(20, 20)).norm() < 1e-9);
  }
}

TEST_CASE("broadening a water scan changes only the Lorentzian width of its lineshape") {
  const Grid grid;
  Random random(2);
  for (int trial = 0; trial < 10; ++trial) {
    const double lorentzian_hz = random.uniform(3, 7), gaussian_hz = random.uniform(0, 6),
                 more_hz = random.uniform(0, 3);
    const Signal water = grid.signal({.lorentzian = lorentzian_hz * hz_at_3t, .gaussian = gaussian_hz * hz_at_3t});
    const WaterLineshape found =
        water_lineshape(water.cwiseProduct(grid.signal({.lorentzian = more_hz * hz_at_3t})), grid).value();
    CHECK(found.lorentzian == doctest::Approx(lorentzian_hz + more_hz).epsilon(1e-4));
    CHECK(found.gaussian ==
          doctest::Approx(std::pow(std::numbers::pi * gaussian_hz, 2) / (4 * std::numbers::ln2)).epsilon(1e-3));
    CHECK((found.departure - 1).abs().maxCoeff() < 1e-4);
  }
}

}  // namespace mcdrop::test::signal_model
