#include "mcdrop/mrs/fit/signal_model.hpp"

#include <doctest/doctest.h>

#include "mrs/scans.hpp"

namespace mcdrop::test::signal_model {

using namespace mrs;

TEST_CASE("the signal model's derivatives match finite differences") {
  const auto model = fit_model_for({.mhz = 127.74, .te_ms = 30, .sequence = Localisation::press});
  const Eigen::ArrayXd water = (-0.02 * Eigen::ArrayXd::LinSpaced(640, 0, 639)).exp();
  const SignalModel signal(*model, {.amplitudes = model->amounts.typical(), .recorded = 500, .water = water});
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

}  // namespace mcdrop::test::signal_model
