// Intervals, flags and the prior-free fit, on scans that the library's simulator did not make.

#include <doctest/doctest.h>

#include "mcdrop/mrs/evaluate/degradation.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::trust {

using namespace mrs;

Fid scan_of(const Amounts& amounts, const Signal& others = Signal::Zero(2048), const Scanner& scanner = philips()) {
  return scanner.scan(amounts, scanner.macromolecules() + others);
}

Quantification in_mm(const Fid& spectrum, Estimator estimator = Estimator::refined) {
  return quantify(stored_model(), spectrum, {.water = philips().water(), .scaling = unrelaxed, .estimator = estimator});
}

TEST_CASE("intervals hold the truth in random healthy brains, with either estimator") {
  for (const Estimator estimator : {Estimator::refined, Estimator::published}) {
    Random random(2);
    int held = 0, ratios_held = 0;
    for (int brain = 0; brain < 12; ++brain) {
      Amounts truth = grey_matter;
      for (auto& [name, amount] : truth) amount = metabolite_prior(name).healthy.uniform(random);
      const Quantification result =
          in_mm(with_noise(scan_of(truth), random.uniform(2, 12), random.fork(brain)), estimator);
      CHECK(result.misfit.empty());
      for (const auto& [name, amount] : truth) {
        const Estimate& found = result.at(name);
        held += is_within(amount, found.low95, found.high95) ? 1 : 0;
        ratios_held += is_within(amount / (truth["Cr"] + truth["PCr"]), found.ratio_low95, found.ratio_high95) ? 1 : 0;
      }
      // Intervals that hold by being wide would be of no use.
      CHECK(result.at("tNAA").high95 < 2.2 * result.at("tNAA").low95);
    }
    CHECK(held >= 0.9 * 12 * 17);
    CHECK(ratios_held >= 0.9 * 12 * 17);
  }
}

TEST_CASE("noise widens intervals and bounds, and leaves the weak metabolites to the prior") {
  const Amounts& brain = grey_matter;
  const Quantification good = in_mm(with_noise(scan_of(brain), 0.7, Random(1)));
  const Quantification poor = in_mm(with_noise(scan_of(brain), 15, Random(1)));
  for (const char* name : {"Glu", "Tau", "GABA"}) {
    CHECK(poor.at(name).high95 - poor.at(name).low95 > good.at(name).high95 - good.at(name).low95);
    CHECK(poor.at(name).crlb > 1.5 * good.at(name).crlb);
    CHECK(poor.at(name).shrinkage > good.at(name).shrinkage);
  }
  CHECK(good.at("Tau").flag == Flag::none);
  CHECK(poor.at("GABA").flag == Flag::prior);
  CHECK(poor.at("tNAA").flag == Flag::none);
}

TEST_CASE("the prior-free fit gives a 10 % difference as 8-12 %, also in noise") {
  // Each noise is added and subtracted, so that a few scans do for a group.
  const auto group = [](const Amounts& amounts, const char* name) {
    double sum = 0;
    for (const double noise : {6, -6})
      sum += in_mm(with_noise(philips().scan(amounts), noise, Random(3))).at(name).prior_free;
    return sum;
  };
  for (const auto& [name, members] : std::map<std::string, std::vector<std::string>>{
           {"tNAA", {"NAA", "NAAG"}}, {"mI", {"mI"}}, {"Glx", {"Glu", "Gln"}}}) {
    Amounts raised = grey_matter;
    for (const std::string& member : members) raised[member] *= 1.1;
    CHECK(std::abs(group(raised, name.c_str()) / group(grey_matter, name.c_str()) - 1.1) <= 0.02);
  }
}

TEST_CASE("noise alone, a wrong echo time, an unknown peak and a spurious echo are misfits") {
  Fid late = scan_of(grey_matter, Signal::Zero(2048), Scanner({.te_ms = 68, .points = 2048}));
  late.acquisition.te_ms = 30;
  const Signal echo = philips().line(3.3, 2000).array() * (-((philips().seconds() - 0.2) / 0.02).square()).exp();
  for (const Fid& spectrum :
       {philips().scan({}), late, scan_of(grey_matter, philips().line(2.85, 25)), scan_of(grey_matter, echo)}) {
    const Quantification result = quantify(stored_model(), with_noise(spectrum, 2, Random(4)));
    REQUIRE_FALSE(result.misfit.empty());
    check_mentions(result.notes.at(0), {"no result"});
    for (const Estimate& estimate : result.estimates) CHECK(estimate.flag == Flag::misfit);
  }
}

TEST_CASE("line broadening, a short signal and no noise at all are not misfits") {
  const Fid clean = scan_of(grey_matter), noisy = with_noise(clean, 3, Random(5));
  Fid broadened = noisy, cut = noisy, padded = noisy;
  broadened.samples.array() *= (-3 * std::numbers::pi * philips().seconds()).exp();
  cut.samples.conservativeResize(512);
  padded.samples.tail(1536).setZero();
  const double expected = in_mm(noisy).at("tNAA").ratio_tcr;
  // Without noise the fit weighs the macromolecules otherwise, so that result is checked against the truth.
  const Quantification noiseless = in_mm(clean);
  CHECK(noiseless.misfit == "");
  CHECK(is_within(12.0 / 9, noiseless.at("tNAA").ratio_low95, noiseless.at("tNAA").ratio_high95));
  for (const Fid& spectrum : {broadened, cut, padded}) {
    CAPTURE(spectrum.samples.size());
    const Quantification result = in_mm(spectrum);
    CHECK(result.misfit == "");
    CHECK(result.at("tNAA").ratio_tcr / expected == Approx(1).epsilon(0.04));
  }
}

TEST_CASE("an interval holds an amount that the prior does not expect") {
  for (const auto& [name, mm] : {std::pair{"GABA", 0.0}, {"GABA", 2.6}, {"GSH", 0.0}, {"GSH", 3.6}}) {
    Amounts brain = grey_matter;
    brain[name] = mm;
    const Estimate found = in_mm(with_noise(scan_of(brain), 1.5, Random(8))).at(name);
    INFO(found.name, " at ", brain[found.name], " mM: ", found.low95, " to ", found.high95);
    CHECK(is_within(mm, found.low95, found.high95));
  }
}

TEST_CASE("a singlet that the basis lacks is reported, and the rest stands") {
  const Quantification plain = in_mm(with_noise(scan_of(grey_matter), 2, Random(9)));
  CHECK(plain.strays.empty());
  for (const StrayPeak& peak :
       {StrayPeak{2.394, 8, "succinate"}, {1.904, 6, "acetate"}, {3.15, 12, "methylsulfonylmethane"}, {2.85, 5}}) {
    const Signal line =
        philips().line(peak.ppm, peak.protons).array() * (-std::numbers::pi * philips().seconds()).exp();
    const Quantification result = in_mm(with_noise(scan_of(grey_matter, line), 2, Random(9)));
    CAPTURE(peak.ppm);
    CHECK(result.misfit == "");
    REQUIRE(result.strays.size() == 1);
    CHECK(result.strays[0].compound == peak.compound);
    CHECK(result.strays[0].protons == Approx(peak.protons).epsilon(0.25));
    check_mentions(result.notes.at(0), {"not in the basis", peak.compound});
    for (const char* name : {"tNAA", "tCr", "tCho", "mI", "Glx"})
      CHECK(result.at(name).concentration == Approx(plain.at(name).concentration).epsilon(0.08));
  }
}

TEST_CASE("the last step of degradation has four times the noise, early and late, and lines 10 Hz wider") {
  const Fid clean = scan_of(grey_matter),
            worse = degraded(with_noise(clean, 2, Random(6)), degradation_steps, Random(7));
  const Signal noise =
      worse.samples.array() - clean.samples.array() * (-10.22 * std::numbers::pi * philips().seconds()).exp();
  const double before = (with_noise(clean, 2, Random(6)).samples - clean.samples).norm();
  CHECK(noise.norm() / before == Approx(4).epsilon(0.1));
  CHECK(noise.head(256).norm() / noise.tail(256).norm() == Approx(1).epsilon(0.07));
}

}  // namespace mcdrop::test::trust
