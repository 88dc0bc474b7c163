#include "mcdrop/mrs/prepare/preprocessing.hpp"

#include <doctest/doctest.h>

#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::preprocessing {

using namespace mrs;
using std::numbers::pi;

const Preprocessor& preprocess() {
  static const Preprocessor preprocessor(press_bases());
  return preprocessor;
}

double input_error(const Preprocessed& got, const Preprocessed& expected) {
  return (got.scale * got.input - expected.scale * expected.input).norm() / (expected.scale * expected.input.norm());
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

}  // namespace mcdrop::test::preprocessing
