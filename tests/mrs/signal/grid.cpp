#include <doctest/doctest.h>

#include "mcdrop/mrs/signal/quality.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::spectral_grid {

using namespace mrs;
using std::numbers::pi;

const Grid grid;

TEST_CASE("a line on the grid has the Voigt signal, and the Lorentzian's spectrum") {
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(640, 0, 63.9);
  const Signal voigt =
      Complex(1, 2) * (pi * Complex(-0.02, 2 * 1.65) * t - (pi * 0.03 * t).square() / std::log(16)).exp();
  CHECK(relative_error(grid.signal({3.0, {1, 2}, 0.02, 0.03}), voigt) < 1e-5);

  const Eigen::ArrayXd offset = grid.fine_ppm().array() - 2;
  const Eigen::VectorXd lorentzian = 0.05 / (2 * pi * (0.05 * 0.05 + offset.square()));
  CHECK((grid.absorption(grid.signal({2, 1, 0.1})) - lorentzian).norm() < 0.01 * lorentzian.norm());
}

TEST_CASE("any bandwidth, length and field give the same window, but for an offset") {
  const auto sampled = [](double mhz, double bandwidth_hz, Index points) {
    const auto line = [&](double ppm) { return lorentzian((4.65 - ppm) * mhz, 0.06 * mhz, points, bandwidth_hz); };
    return Fid{3 * line(2.01) + Complex(1, 1) * line(3.03) + line(1.3) + 20 * line(4.7), {mhz, bandwidth_hz}};
  };
  const auto centred = [](const Signal& fid) -> Signal { return grid.window(fid).array() - grid.window(fid).mean(); };
  const Signal expected = centred(sampled(100, 1000, 640).samples);
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const double mhz = random.uniform(60, 300), span = Range{8, 60}.log_uniform(random);
    const auto points = static_cast<Index>(span * random.uniform(40, 300));
    CAPTURE(span);
    CHECK(relative_error(centred(resample(sampled(mhz, span * mhz, points), grid)), expected) < 0.01);
  }
}

TEST_CASE("resampling drops what lies outside the grid's band, and does not fold it in") {
  const Scanner& scanner = philips();
  const Signal inside = grid.window(resample(scanner.scan({}, scanner.line(2, 1)), grid));
  const Signal outside = grid.window(resample(scanner.scan({}, scanner.line(12, 1)), grid));
  CHECK(outside.cwiseAbs().maxCoeff() < 0.02 * inside.cwiseAbs().maxCoeff());
}

TEST_CASE("resampling refuses a band that is too narrow, and a signal that is short, empty or not finite") {
  const auto error = [](const Signal& samples, double hz) {
    return error_of([&] { resample({samples, {125, hz}}, grid); });
  };
  check_mentions(error(Signal::Ones(1024), 500), {"bandwidth", "500 Hz"});
  check_mentions(error(Signal::Ones(128), 2000), {"150 ms", "128 points"});
  check_mentions(error(Signal::Zero(1024), 2000), {"not all zero"});
  check_mentions(error(Signal::Constant(1024, NAN), 2000), {"finite"});
}

TEST_CASE("linewidth and noise are measured") {
  CHECK(linewidth_ppm(grid.signal({.ppm = 3, .lorentzian = 0.05}), grid) / 0.05 == Approx(1).epsilon(0.005));
  CHECK(linewidth_ppm(grid.signal({.gaussian = 0.08}), grid) / 0.08 == Approx(1).epsilon(0.005));
  Random random(6);
  double sum = 0;
  for (int trial = 0; trial < 50; ++trial)
    sum += noise_sd(grid.signal({2, 500, 0.05}) + random_signal(640, random), grid);
  CHECK(sum / 50 == Approx(std::sqrt(640.0) / 10).epsilon(0.02));
}

}  // namespace mcdrop::test::spectral_grid
