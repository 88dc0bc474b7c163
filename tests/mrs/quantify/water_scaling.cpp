#include "mcdrop/mrs/quantify/water_scaling.hpp"

#include <doctest/doctest.h>

#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mrs/formats/files.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::water_scaling {

using namespace mrs;

const Acquisition press{.mhz = 127.75, .bandwidth_hz = 2000, .te_ms = 30, .tr_ms = 2000};
const WaterScaling none{.relaxation = Relaxation::none};

TEST_CASE("by default the water is corrected for its own echo and repetition times, or for T2 alone") {
  CHECK(visible_water_mm(press, {}) == Approx(35880 * 0.62281).epsilon(1e-4));
  CHECK(visible_water_mm({.mhz = 127.75, .te_ms = 30}, {}) == Approx(35880 * std::exp(-30 / 79.2)));
  Fid rested{500 * lorentzian(0, 6, 512, 2000), press};
  rested.acquisition.tr_ms = 1e5;
  CHECK(millimolar_per_unit(press, rested) == Approx(35880 * std::exp(-30 / 79.2) / 250));
  // Gasparovic et al. (2006) give grey matter's water a T1 of 1,304 ms and a T2 of 93 ms at 1.5 T.
  CHECK(visible_water_mm({.mhz = 63.9, .te_ms = 30, .tr_ms = 1500}, {.tissue = TissueFractions{1, 0, 0}}) ==
        Approx(43300 * std::exp(-30 / 93.0) * (1 - std::exp(-1500 / 1304.0))));
}

TEST_CASE("the water's amplitude is found whatever its lineshape, phase, offset and first point") {
  Random random(6);
  double mean_square = 0;
  for (int trial = 0; trial < 50; ++trial) {
    Fid water{Signal(512), {.bandwidth_hz = random.uniform(1000, 6000)}};
    const double amplitude = std::pow(10, random.uniform(-6, 9)), gauss = random.uniform(0, 600);
    const Complex rate(-random.uniform(10, 50), random.uniform(-200, 200));
    for (Index i = 0; i < 512; ++i) {
      const double t = i / water.bandwidth_hz();
      water.samples[i] = amplitude * std::exp(rate * t - gauss * t * t + Complex(0, trial + std::exp(-t / 0.02)));
    }
    water.samples[0] /= 2;
    CHECK(water_amplitude(water) == Approx(amplitude).epsilon(1e-9));
    water.samples += random_signal(512, random, amplitude / 1000);
    mean_square += std::pow(water_amplitude(water) / amplitude - 1, 2) / 50;
  }
  CHECK(std::sqrt(mean_square) < 0.0015);  // Extrapolating to t = 0 barely amplifies the noise of 0.001.
}

TEST_CASE("noise, or a spectrum of metabolites, is not taken for a water scan") {
  Random random(7);
  CHECK_THROWS_AS(water_amplitude({random_signal(512, random), press}), ArgumentError);
  CHECK_THROWS_AS(water_amplitude({lorentzian(337, 6, 512, 2000) + lorentzian(207, 6, 512, 2000), press}),
                  ArgumentError);
  CHECK_THROWS_AS(water_amplitude({Signal::Zero(512), press}), ArgumentError);
}

TEST_CASE("the water options mean what LCModel's do") {
  const Fid water{500 * lorentzian(0, 6, 512, 2000), press};
  CHECK(millimolar_per_unit({}, water, none) == Approx(35880 * 0.7 / 250));
  CHECK(millimolar_per_unit({}, water, {43300, 0.5, 0.8}) == Approx(43300 * 0.5 / 250 / 0.8));
  CHECK(visible_water_mm({.mhz = 123.2, .te_ms = 60}, none) == Approx(35880 * 0.49));
  CHECK(millimolar_per_unit({}, simulate_water(press, 512)) == Approx(1));
}

TEST_CASE("tissue fractions give Gasparovic's correction") {
  // By hand, exp(−TE/T2) (1 − exp(−TR/T1)) is 0.59188 in grey matter, 0.62281 in white matter and 0.38423 in CSF.
  const double expected = (0.5 * 43300 * 0.59188 + 0.3 * 36080 * 0.62281 + 0.2 * 53840 * 0.38423) / (1 - 0.2);
  CHECK(visible_water_mm(press, {.tissue = TissueFractions{0.5, 0.3, 0.2}}) == Approx(expected).epsilon(1e-4));
  // The fitting challenge states 29,697 mM for this voxel.
  CHECK(visible_water_mm({.mhz = 123.2, .te_ms = 30, .tr_ms = 1e5}, {.tissue = TissueFractions{0.6, 0.4, 0}}) ==
        Approx(29697).epsilon(0.002));
  CHECK(visible_water_mm({.mhz = 297}, {.water_attenuation = 0.5, .tissue = TissueFractions{1, 0, 0}}) ==
        Approx(43300 * 0.5));
}

TEST_CASE("the water's attenuation follows the field, and its linewidth is measured") {
  CHECK(visible_water_mm({.mhz = 297.2, .te_ms = 30}, none) == Approx(35880 * std::pow(0.7, 79.2 / 47)));
  CHECK(visible_water_mm({.mhz = 63.9, .te_ms = 30}, none) == Approx(35880 * std::pow(0.7, 79.2 / 73)));
  const double t1_ms = 832 * std::pow(7 / 3.0, 0.382);
  CHECK(visible_water_mm({.mhz = 297.2, .te_ms = 20, .tr_ms = 3000}, {.relaxation = Relaxation::literature}) ==
        Approx(35880 * std::exp(-20 / 47.0) * (1 - std::exp(-3000 / t1_ms))).epsilon(1e-4));
  CHECK(water_linewidth_hz({Complex(3, 4) * lorentzian(11, 7, 2048, 2000), press}) == Approx(7).epsilon(0.02));
}

TEST_CASE("TRAMP and VOLUME count only where both files state them") {
  // Each signal has been read with its scale, and both were stored with amplitudes that make the factor 1.
  const auto factor = [](std::optional<RawScale> of_spectrum, std::optional<RawScale> of_water) {
    const auto applied = [](const std::optional<RawScale>& scale) { return scale ? scale->tramp / scale->volume : 1; };
    Fid water = simulate_water(press, 512);
    water.samples *= applied(of_water);
    water.acquisition.raw_scale = of_water;
    return applied(of_spectrum) * millimolar_per_unit({.raw_scale = of_spectrum}, water);
  };
  CHECK(factor(RawScale{3, 8}, std::nullopt) == Approx(1));
  CHECK(factor(std::nullopt, RawScale{3, 8}) == Approx(1));
  CHECK(factor(RawScale{1, 8}, RawScale{1, 1}) == Approx(1));
  CHECK(factor(RawScale{2, 8}, RawScale{1, 24}) == Approx(6));
}

TEST_CASE("the water scan of another voxel is refused") {
  Acquisition spectrum = press;
  spectrum.voxel = VoxelBox{20 * Eigen::Matrix3d::Identity(), {10, 20, 30}};
  Fid water = simulate_water(spectrum, 512);
  water.acquisition.voxel->edges.col(0).swap(water.acquisition.voxel->edges.col(1));
  CHECK(millimolar_per_unit(spectrum, water) == Approx(1));
  water.acquisition.voxel->edges *= 1.5;
  check_mentions(error_of([&] { millimolar_per_unit(spectrum, water); }), {"differ in size"});
  water.acquisition.voxel->centre += Eigen::Vector3d(3, 4, 12);
  check_mentions(error_of([&] { millimolar_per_unit(spectrum, water); }), {"13 mm apart"});
}

TEST_CASE("water scaling refuses what it cannot know or cannot be") {
  const WaterScaling grey{.tissue = TissueFractions{1, 0, 0}};
  CHECK_THROWS_AS(visible_water_mm({}, {}), AcquisitionError);
  CHECK_THROWS_AS(visible_water_mm({.mhz = 127.75, .te_ms = 30}, grey), AcquisitionError);
  for (const TissueFractions tissue : {TissueFractions{50, 30, 20}, {0.5, 0.3, 0.1}, {0, 0, 1}, {1.2, -0.2, 0}}) {
    CHECK_THROWS_AS(visible_water_mm(press, {.tissue = tissue}), ArgumentError);
  }
  CHECK_THROWS_AS(visible_water_mm(press, {.water_mm = 35.88}), ArgumentError);
  CHECK_THROWS_AS(visible_water_mm(press, {.metabolite_attenuation = 1.206}), ArgumentError);
}

TEST_CASE("the fitting challenge's creatine phantom scales to what its own formula gives" * needs_data()) {
  const Acquisition grid{.mhz = 123.2617, .bandwidth_hz = 4000};
  const Fid spectrum = read_fid(data_path("mrs/challenge2016/Cr_10mM_test_water_scaling.RAW"), grid);
  const Fid water = read_fid(data_path("mrs/challenge2016/Cr_10mM_test_water_scaling.H2O"), grid);
  const Basis basis = read_basis(data_path("mrs/basis/press3T_30ms.BASIS"));

  // The phantom's lines are 5 Hz wide, with the methyl at 3.0241 ppm, and its first point is halved.
  const Signal shape = lorentzian((3.027 - 3.0241) * basis.mhz(), 5 - basis.linewidth_hz, 2048, 4000);
  const Signal creatine = basis.at("Cr").head(2048).cwiseProduct(shape).tail(2047);
  const double amplitude = creatine.dot(spectrum.samples.tail(2047)).real() / creatine.squaredNorm();
  const double mm = amplitude * millimolar_per_unit({}, water, {29697, 1.0, 1 / 1.206});

  // Despite its name it does not hold 10 mM: a matrix pencil in NumPy finds a methyl of 24.871 and water of 54865.
  CHECK(mm == Approx(24.871 / 3 / (54865.0 / 2) * 29697 * 1.206).epsilon(0.005));
}

}  // namespace mcdrop::test::water_scaling
