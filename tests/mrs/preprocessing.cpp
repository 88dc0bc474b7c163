#include "mcdrop/mrs/prepare/preprocessing.hpp"

#include <doctest/doctest.h>

#include "mcdrop/mrs/signal/quality.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::preprocessing {

using namespace mrs;
using std::numbers::pi;

const Grid grid;

const Preprocessor& preprocess() {
  static const Preprocessor preprocessor(press_bases());
  return preprocessor;
}

double input_error(const Preprocessed& got, const Preprocessed& expected) {
  return (got.scale * got.input - expected.scale * expected.input).norm() / (expected.scale * expected.input.norm());
}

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

TEST_CASE("frequency and phase are found to 0.3 ppm, in a tumour and in creatine alone too") {
  const Scanner& scanner = philips();
  const Signal water = scanner.line(4.68, 3000, 6);
  const Signal fat = scanner.line(1.3, 400, 18) + scanner.line(0.9, 150, 18);
  const Amounts tumour{{"GPC", 2}, {"PC", 2}, {"Cr", 2}, {"PCr", 1}, {"Lac", 10}, {"mI", 4}, {"Gln", 5}, {"Glu", 4}};
  const std::array scans{scanner.scan(grey_matter, scanner.macromolecules() + water),
                         scanner.scan(tumour, scanner.macromolecules() + water + fat), scanner.scan({{"Cr", 10}})};
  Random random(2);
  for (int trial = 0; trial < 90; ++trial) {
    const double shift = random.uniform(-0.3, 0.3), phase = random.uniform(-pi, pi);
    const Preprocessed result =
        preprocess()(with_noise(scanner.shifted(scans[trial % 3], shift, phase), 3, random.fork(trial)), {});
    CAPTURE(trial);
    CHECK(std::abs(result.shift_ppm - shift) < 0.005);
    CHECK(std::abs(std::remainder(result.phase - phase, 2 * pi)) < 0.25);
    CHECK_FALSE(result.mirrored);
  }
}

TEST_CASE("residual water of 100 times the NAA leaves the network's input as it was") {
  const Scanner& scanner = philips();
  const Preprocessed dry = preprocess()(scanner.scan(grey_matter), {});
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const double ppm = random.uniform(4.58, 4.75);
    const Signal water = std::polar(1.0, 1.0 * trial) * scanner.line(ppm, 3300, random.uniform(0, 12));
    const Preprocessed wet = preprocess()(scanner.scan(grey_matter, water), {});
    CHECK(input_error(wet, dry) < 0.03);
    CHECK(wet.water == Approx(3300).epsilon(0.1));
  }
}

TEST_CASE("a water scan of any length takes out the eddy currents that it shares with the spectrum") {
  const Scanner& scanner = philips();
  Fid spectrum = scanner.scan(grey_matter), water = scanner.water();
  const Preprocessed clean = preprocess()(spectrum, {});
  const Eigen::ArrayXcd eddy =
      (Complex(0, 1.5) * (-scanner.seconds() / 0.04).exp() + Complex(0, 20) * scanner.seconds()).exp();
  spectrum.samples.array() *= eddy;
  water.samples.array() *= eddy;
  CHECK(input_error(preprocess()(spectrum, {}), clean) > 0.15);
  CHECK(input_error(preprocess()(spectrum, with_noise(water, 10, Random(4))), clean) < 0.02);
  water.samples.conservativeResize(512);
  CHECK(input_error(preprocess()(spectrum, water), clean) < 0.02);
}

TEST_CASE("the network's input does not depend on gain or sign convention") {
  Fid fid = with_noise(philips().scan(grey_matter), 3, Random(5));
  const Preprocessed plain = preprocess()(fid, {});
  fid.samples = 1e-9 * fid.samples.conjugate();
  const Preprocessed other = preprocess()(fid, {});
  CHECK(other.mirrored);
  CHECK(other.input.isApprox(plain.input, 1e-3F));
  CHECK(other.scale / plain.scale * 1e9 == Approx(1).epsilon(1e-3));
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

}  // namespace mcdrop::test::preprocessing
