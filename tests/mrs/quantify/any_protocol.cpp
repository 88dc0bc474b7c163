// `quantify` without a model, on scans whose pulses, timing and macromolecules it does not know.

#include <doctest/doctest.h>

#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::any_protocol {

using namespace mrs;
using enum Localisation;

/// A scanner whose pulses and timing are none of those that the fit simulates.
Scanner scanner_for(double mhz, double te_ms, Localisation sequence) {
  const bool adiabatic = sequence == slaser || sequence == laser;
  return Scanner(
      {.mhz = mhz,
       .te_ms = te_ms,
       .sequence = sequence,
       .bandwidth_hz = 16 * mhz,
       .points = 2048,
       .first_echo_ms = adiabatic ? 7.5 : 13,
       .mixing_ms = 24,
       .refocusing = adiabatic ? Pulse{Pulse::Shape::adiabatic, 4, 7000} : Pulse{Pulse::Shape::sinc, 5, 1250, 165}});
}

/// What relaxation leaves of grey matter, with each amount varied at random.
Amounts visible(const Scanner& scanner, Random random) {
  Amounts amounts = grey_matter;
  amounts.insert({{"Asc", 1}, {"Gly", 0.8}, {"sI", 0.3}});
  const Acquisition& scan = scanner.basis().acquisition;
  for (auto& [name, mm] : amounts)
    mm *= std::exp(random.normal(0, 0.15) - *scan.te_ms / metabolite_relaxation(name, *scan.mhz).t2_ms);
  return amounts;
}

Fid brain(const Scanner& scanner, const Amounts& amounts, Random random, const Signal& more = Signal::Zero(2048)) {
  const double left = std::exp((20 - *scanner.basis().acquisition.te_ms) / 35);
  return with_noise(scanner.scan(amounts, left * scanner.macromolecules() + scanner.line(4.67, 500, 5) + more), 2.5,
                    random);
}

Quantification in_mm(const Scanner& scanner, const Fid& spectrum, QuantifyOptions options = {}) {
  options.water = scanner.water();
  options.water->acquisition = spectrum.acquisition;
  options.scaling.water_attenuation = 0.7;
  return quantify(spectrum, options);
}

bool holds(const Estimate& estimate, double truth) { return is_within(truth, estimate.low95, estimate.high95); }

TEST_CASE("any field, echo time and sequence gives the singlets, in intervals that hold") {
  int held = 0, all = 0;
  for (const auto& [mhz, te_ms, sequence] : {std::tuple{63.9, 30.0, press},
                                             {127.74, 288, press},
                                             {123.2, 8.5, special},
                                             {297.2, 4, steam},
                                             {400.2, 36, laser},
                                             {123.2, 70, slaser}}) {
    const Scanner scanner = scanner_for(mhz, te_ms, sequence);
    for (int subject = 0; subject < 3; ++subject) {
      const Amounts truth = visible(scanner, Random(subject));
      const Quantification result = in_mm(scanner, brain(scanner, truth, Random(9).fork(subject)));
      INFO(title_of(*result.acquisition.sequence), " at TE ", *result.acquisition.te_ms);
      CHECK(result.misfit == "");
      CHECK(result.at("tNAA").concentration == Approx(truth.at("NAA") + truth.at("NAAG")).epsilon(0.2));
      CHECK(result.at("tCr").concentration == Approx(truth.at("Cr") + truth.at("PCr")).epsilon(0.2));
      CHECK(std::isnan(result.at("NAA").uncertainty_percent));
      for (const auto& [name, mm] : truth) held += holds(result.at(name), mm) ? 1 : 0;
      all += std::ssize(truth);
    }
  }
  INFO(held, " of ", all);
  CHECK(held > 0.88 * all);
}

TEST_CASE("with no sequence named, the intervals hold whichever it was") {
  for (const Localisation sequence : {press, steam, slaser}) {
    const Scanner scanner = scanner_for(127.74, 30, sequence);
    int held = 0;
    for (int subject = 0; subject < 5; ++subject) {
      const Amounts truth = visible(scanner, Random(subject));
      Fid spectrum = brain(scanner, truth, Random(8).fork(subject));
      spectrum.acquisition.sequence.reset();
      const Quantification result = in_mm(scanner, spectrum);
      CHECK(result.misfit == "");
      check_mentions(result.notes.back(), {"names no sequence"});
      for (const char* name : {"mI", "Glu", "Gln", "NAA"}) held += holds(result.at(name), truth.at(name)) ? 1 : 0;
    }
    INFO(title_of(sequence));
    CHECK(held >= 17);
  }
}

TEST_CASE("a wrong echo time, noise alone, an unknown peak and muscle are misfits") {
  const auto misfit = [](Fid spectrum) {
    spectrum.acquisition.te_ms = 30;
    return quantify(spectrum).misfit;
  };
  for (const double te_ms : {68, 144, 288}) {
    const Scanner late = scanner_for(127.74, te_ms, press);
    for (int subject = 0; subject < 3; ++subject)
      check_mentions(misfit(brain(late, visible(late, Random(subject)), Random(subject))), {"echo time"});
  }
  const Scanner& scanner = philips();
  for (int trial = 0; trial < 20; ++trial)
    check_mentions(misfit(with_noise(scanner.scan({}), 2, Random(trial))), {"noise alone"});
  check_mentions(misfit(brain(scanner, grey_matter, Random(1), scanner.line(2.85, 25))), {"does not know"});
  for (const double fat : {1, 4}) {
    const Signal lipids = scanner.line(1.28, 300, 12) + scanner.line(1.5, 600, 20) + scanner.line(0.9, 50, 12) +
                          scanner.line(1.1, 100, 20) + scanner.line(2.15, 70, 25) + scanner.line(2.42, 60, 25);
    const Fid muscle = scanner.scan({{"Cr", 8}, {"PCr", 22}, {"Tau", 18}}, fat * lipids + scanner.line(3.2, 70, 4));
    check_mentions(misfit(with_noise(muscle, 3, Random(2))), {"muscle"});
  }
}

TEST_CASE("a phantom at room temperature, with narrow lines, free choline and strong water, gets its recipe") {
  const Amounts recipe{{"NAA", 12.5}, {"Cr", 10}, {"Cho", 3}, {"mI", 7.5}, {"Glu", 12.5}, {"Lac", 5}};
  const Scanner scanner = scanner_for(127.74, 30, press);
  // The receiver is tuned to the water, which lies at 4.8 ppm.
  const auto scan = [&](const Amounts& amounts, double water) {
    Fid fid{scanner.line(4.8, water).array() * (-4 * scanner.seconds()).exp(), scanner.basis().acquisition};
    for (const auto& [name, mm] : amounts) fid.samples += mm * scanner.basis().at(name);
    fid.samples.array() *= scanner.line(4.65, 1, 1.5).array();
    return scanner.shifted(fid, -0.15);
  };
  for (const Index points : {2048, 2047, 700}) {
    // The second has hardly any noise, and a line at 4.045 ppm such as real phantoms leave.
    Fid spectrum = with_noise(scan(recipe, 100 * 37.5), points == 2047 ? 0.2 : 1.5, Random(3));
    if (points == 2047) spectrum.samples += scanner.shifted(scanner.scan({}, scanner.line(4.045, 3)), -0.15).samples;
    spectrum.samples.conservativeResize(points);
    const Quantification result =
        quantify(spectrum, {.water = scan({}, 2 * 55'000), .scaling = {.water_mm = 55'000, .water_attenuation = 1}});
    CAPTURE(points);
    CHECK(result.misfit == "");
    for (const auto& [name, mm] : recipe) CHECK(result.at(name).concentration == Approx(mm).epsilon(0.12));
    CHECK(result.at("tCho").concentration == Approx(3).epsilon(0.1));
    CHECK(result.at("Gln").concentration < 0.7);
    CHECK(result.at("MM").concentration < 40);  // A brain has about 250.
  }
}

TEST_CASE("a tumour without creatine gets mM, or ratios to choline, and its lipids are measured") {
  const Scanner& scanner = philips();
  const Amounts tumour{{"GPC", 2}, {"PC", 2}, {"Cr", 0.1}, {"Lac", 9}, {"Gln", 4}, {"Glu", 4}, {"Ala", 2}, {"Gly", 3}};
  const Fid spectrum = brain(scanner, tumour, Random(4), scanner.line(1.3, 200, 18) + scanner.line(0.9, 70, 18));
  const Quantification mm = in_mm(scanner, spectrum), ratios = quantify(spectrum, {.scaling = unrelaxed});
  CHECK(mm.misfit == "");
  CHECK(mm.at("tCho").concentration == Approx(4).epsilon(0.15));
  CHECK(holds(mm.at("Lac"), 9));
  CHECK(holds(mm.at("Gly"), 3));
  CHECK(mm.at("Lip").concentration == Approx(270).epsilon(0.4));
  CHECK(std::isnan(mm.at("Lac").ratio_tcr));
  CHECK(ratios.reference == "tCho");
  CHECK(ratios.at("tCho").concentration == Approx(1));
  CHECK(holds(ratios.at("Lac"), 9.0 / 4));
}

TEST_CASE("line broadening is undone, and a short signal or one without noise is no misfit") {
  const Scanner& scanner = philips();
  const Fid plain = brain(scanner, grey_matter, Random(5));
  Fid broadened = plain, cut = plain;
  broadened.samples.array() *= scanner.line(4.65, 1, 4).array() * (-2 * std::numbers::pi * scanner.seconds()).exp();
  cut.samples.conservativeResize(512);
  const Quantification before = quantify(plain), after = quantify(broadened);
  CHECK(before.notes.empty());
  check_mentions(after.notes.at(0), {"line-broadened"});
  CHECK(after.at("tNAA").prior_free == Approx(before.at("tNAA").prior_free).epsilon(0.01));
  for (const Fid& spectrum : {cut, scanner.scan(grey_matter, scanner.macromolecules())}) {
    const Quantification result = quantify(spectrum);
    CHECK(result.notes.empty());
    CHECK(result.at("tNAA").ratio_tcr == Approx(before.at("tNAA").ratio_tcr).epsilon(0.06));
  }
}

TEST_CASE("the bound of a prior-free ratio is its scatter under noise, or somewhat more") {
  const Scanner& scanner = philips();
  Eigen::ArrayXd ratios(16);
  double bound = 0;
  for (Index i = 0; i < ratios.size(); ++i) {
    const Estimate found =
        in_mm(scanner, with_noise(scanner.scan(grey_matter, scanner.macromolecules()), 8, Random(i))).at("Glu");
    ratios[i] = found.prior_free_ratio_tcr;
    bound += found.ratio_crlb / ratios.size();
  }
  CHECK(is_within(bound / std::sqrt((ratios - ratios.mean()).square().mean()), 0.8, 2.5));
}

TEST_CASE("the user's own basis and macromolecules are used, and a basis of another protocol is refused") {
  const Scanner& scanner = philips();
  Basis own{scanner.basis().acquisition, 1, scanner.basis().metabolites};
  own.metabolites.push_back({"Suc", scanner.line(2.85, 4).array() * (-std::numbers::pi * scanner.seconds()).exp()});
  const BasisSet basis = basis_set(own);
  const Fid nulled = scanner.shifted(
      with_noise(scanner.scan({}, scanner.macromolecules() + scanner.line(4.67, 300, 5)), 0.3, Random(6)), 0.05, 2);
  Fid spectrum = with_noise(scanner.scan(grey_matter, scanner.macromolecules() + scanner.line(2.85, 24)), 1, Random(7));
  const Quantification usual = in_mm(scanner, spectrum, {.basis = &basis});
  const Quantification result =
      in_mm(scanner, spectrum, {.basis = &basis, .macromolecules = measured_macromolecules(nulled)});
  CHECK(result.misfit == "");
  CHECK(result.at("Suc").concentration == Approx(6).epsilon(0.1));
  CHECK(holds(result.at("tCr"), 9));
  CHECK(result.at("tCr").crlb < usual.at("tCr").crlb);
  check_mentions(error_of([&] { measured_macromolecules(with_noise(scanner.scan({}), 1, Random(8))); }),
                 {"metabolite-nulled"});
  check_mentions(
      error_of([&] {
        basis_set(simulate_basis({.bandwidth_hz = 1000, .points = 64}, std::array<std::string_view, 1>{"Cr"}));
      }),
      {"at least 1136 Hz"});
  spectrum.acquisition.te_ms = 35;
  check_mentions(error_of([&] { quantify(spectrum, {.basis = &basis}); }), {"TE 35", "basis is for"});
}

TEST_CASE("the network adds its answer where it covers the protocol, and changes no other number") {
  const Scanner& scanner = philips();
  Fid spectrum = brain(scanner, grey_matter, Random(1));
  const Quantification alone = in_mm(scanner, spectrum), both = in_mm(scanner, spectrum, {.network = &shipped_model()});
  CHECK(both.at("NAA").concentration == alone.at("NAA").concentration);
  CHECK(both.at("NAA").network == Approx(11).epsilon(0.2));
  CHECK(both.at("NAA").uncertainty_percent > 0);
  CHECK(std::isnan(both.at("Gly").network));
  CHECK(both.curves.predicted.size() == 512);
  CHECK(alone.curves.predicted.size() == 0);
  check_mentions(error_of([&] { quantify(spectrum, {.estimator = Estimator::published}); }), {"needs a network"});
  check_mentions(error_of([&] { quantify(scanner.water()); }), {"not suppressed"});
  spectrum.acquisition.nucleus = "31P";
  CHECK_THROWS_AS(quantify(spectrum), UnsupportedAcquisition);
}

}  // namespace mcdrop::test::any_protocol
