#include "mcdrop/mrs/simulate/simulator.hpp"

#include <doctest/doctest.h>

#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/mrs/network/tensors.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/signal/quality.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::simulator {

using namespace mrs;

TEST_CASE("examples depend on their seed, split and number, and not on threads or batching") {
  const SimulatedSet source(press_bases(), {}, 7);
  const auto inputs = [&](int threads, Split split, Index first, Index count) {
    const cpu::ThreadLimit limit(threads);
    return tensor_to_columns(source(split, first, count).inputs);
  };
  const Eigen::MatrixXd expected = inputs(1, Split::training, 28, 6);
  CHECK(inputs(2, Split::training, 30, 4) == expected.rightCols(4));
  CHECK(inputs(1, Split::test, 28, 6) != expected);
  CHECK(tensor_to_columns(SimulatedSet(press_bases(), {}, 8)(Split::training, 28, 6).inputs) != expected);
}

TEST_CASE("the healthy prior fills the published ranges, and the clinical one holds disease") {
  const auto extremes = [](Prior prior, std::string_view name) {
    Random random(1);
    Range seen{INFINITY, 0};
    for (int i = 0; i < 3000; ++i) {
      const double mm =
          draw_brain(press_bases().names, prior, random).concentrations[*index_of(metabolite_names, name)];
      seen = {std::min(seen.low, mm), std::max(seen.high, mm)};
    }
    return seen;
  };
  for (const auto& [name, low, high] : {std::tuple{"NAA", 7.5, 17.0}, {"Gln", 3.0, 6.0}, {"Lac", 0.2, 1.0}}) {
    CHECK(extremes(Prior::healthy, name).low == Approx(low).epsilon(0.005));
    CHECK(extremes(Prior::healthy, name).high == Approx(high).epsilon(0.005));
  }
  CHECK(extremes(Prior::clinical, "NAA").low < 0.2);
  CHECK(extremes(Prior::clinical, "Lac").high > 15);
  CHECK(extremes(Prior::clinical, "GPC").high > 5);
  CHECK(extremes(Prior::clinical, "Gln").low < 0.6);
}

TEST_CASE("with no variety, the mixer gives the plain sum of the basis") {
  Random random(2);
  const Eigen::VectorXd amounts = Eigen::VectorXd::LinSpaced(17, 1, 9);
  const Signal expected = press_bases().variants[1].signals.lazyProduct(amounts.cast<Complex>());
  CHECK(relative_error(Mixer(press_bases())(1, amounts, 0, random), expected) < 1e-12);
}

TEST_CASE("a simulated spectrum has the SNR, shift and phase that it states") {
  const Simulator simulate(press_bases(), {.prior = Prior::healthy, .snr = Range{40, 40}});
  const Grid& grid = press_bases().grid;
  const WaterRemoval remove_water(grid);
  double snr = 0;
  for (int i = 0; i < 100; ++i) {
    const Simulated made = simulate.phantom(Random(3).fork(i));  // No background lifts its peaks.
    const Signal fid = remove_water(grid.shifted(made.fid.samples, -made.shift_ppm, -made.phase));
    snr += grid.window(fid).real().maxCoeff() / noise_sd(fid, grid) / 100;
  }
  CHECK(snr == Approx(40).epsilon(0.05));
}

TEST_CASE("every clinical example is finite, and nearly all are aligned") {
  const Simulator simulate(press_bases());
  const Preprocessor preprocess(press_bases());
  int finite = 0, aligned = 0;
  for (int i = 0; i < 2000; ++i) {
    const Simulated made = simulate(Random(4).fork(i));
    const Preprocessed result = preprocess(made.fid.samples);
    finite += result.input.allFinite() ? 1 : 0;
    aligned += std::abs(result.shift_ppm - made.shift_ppm) < 0.04 ? 1 : 0;
  }
  CHECK(finite == 2000);
  CHECK(aligned >= 1960);
}

TEST_CASE("no clinical spectrum is refused or taken for its mirror image, and nearly all mirror images are seen") {
  const Simulator simulate(press_bases());
  const Preprocessor preprocess(press_bases());
  int wrong = 0;
  for (int i = 0; i < 600; ++i) {
    Fid fid = simulate(Random(7).fork(i)).fid;
    const bool mirrored = i % 3 == 2;
    if (mirrored) fid.samples = fid.samples.conjugate().eval();
    const bool found = preprocess(fid, {}).mirrored;
    if (!mirrored) CHECK_FALSE(found);
    wrong += found != mirrored ? 1 : 0;
  }
  CHECK(wrong <= 3);  // A mirrored spectrum that is nearly all noise stays as it is.
}

TEST_CASE("macromolecules have unit area at TE 30 ms, and decay with the echo time") {
  const auto area = [](double te_ms) {
    const MacromoleculeFamily family({.variants = {{.mhz = 125, .te_ms = te_ms, .signals = {}}}}, {});
    Random random(5);
    double sum = 0;
    for (int i = 0; i < 200; ++i) sum += family.draw(0.05, random)[0].real();
    return sum / 200;
  };
  CHECK(area(30) == Approx(1).epsilon(0.01));
  CHECK(area(10) > 1.4);
  CHECK(area(144) < 0.15);
}

TEST_CASE("bad simulation settings are refused") {
  using enum MacromoleculeSource;
  check_mentions(error_of([] { Simulator(press_bases(), {.snr = Range{60, 10}}); }), {"SNR", "60 to 10"});
  check_mentions(error_of([] { Simulator(press_bases(), {.left_out = {birch, challenge, philips}}); }), {"left out"});
  check_mentions(error_of([] { prior_named("sick"); }), {"clinical or healthy", "sick"});
}

TEST_CASE("the challenge's table gives its measured macromolecules, unless it is left out" * needs_data()) {
  using enum MacromoleculeSource;
  const BasisSet measured = basis_set(read_basis(data_path("mrs/basis/press3T_30ms.BASIS"), {.te_ms = 30}));
  const Eigen::VectorXd expected = measured.grid.absorption(measured.macromolecules).normalized();
  const auto distance = [&](const std::vector<MacromoleculeSource>& left_out) {
    Random random(6);
    const Signal drawn = MacromoleculeFamily(press_bases(), left_out).draw(0, random);
    return (measured.grid.absorption(drawn).normalized() - expected).norm();
  };
  CHECK(distance({birch, philips}) < 0.05);
  CHECK(distance({challenge}) > 0.15);
}

}  // namespace mcdrop::test::simulator
