#include "mcdrop/mrs/quantify/quantify.hpp"

#include <doctest/doctest.h>

#include "mrs/scans.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::quantification {

using namespace mrs;

Fid brain(const Scanner& scanner, const Amounts& amounts = grey_matter, double noise = 2) {
  return with_noise(scanner.scan(amounts, scanner.macromolecules() + scanner.line(4.67, 500, 5)), noise, Random(1));
}

/// The relative error of a concentration.
double error(const Quantification& result, std::string_view name, double truth) {
  return std::abs(result.at(name).concentration / truth - 1);
}

std::string notes_of(const Quantification& result) {
  std::string all;
  for (const std::string& note : result.notes) all += note;
  return all;
}

TEST_CASE("the shipped model recovers metabolites in mM at either vendor's field and sampling") {
  for (const BasisOptions& options : {BasisOptions{.points = 2048},
                                      {.mhz = 123.2, .bandwidth_hz = 1200, .points = 1024},
                                      {.mhz = 127.8, .te_ms = 35, .bandwidth_hz = 5000, .points = 4096}}) {
    const Scanner scanner(options);
    const Fid spectrum =
        scanner.shifted(with_noise(scanner.scan(grey_matter, scanner.line(4.67, 500, 5)), 2, Random(1)), 0.05, 2);
    const Model model = load_model(choose_model(shipped_models(), spectrum.acquisition));
    const Quantification result =
        quantify(model, spectrum, {.water = scanner.water(), .scaling = {.water_attenuation = 0.7}});
    CAPTURE(options.mhz);
    CHECK(result.millimolar);
    CHECK(result.estimates.size() == 27);
    CHECK(error(result, "tNAA", 12) < 0.1);
    CHECK(error(result, "tCr", 9) < 0.1);
    CHECK(error(result, "tCho", 1.8) < 0.1);
    CHECK(error(result, "mI", 6) < 0.15);
    CHECK(error(result, "Glx", 13.5) < 0.15);
    CHECK(result.quality.linewidth_hz == Approx(6.8).epsilon(0.1));
    CHECK(std::abs(result.quality.shift_ppm - 0.05) < 0.005);
    CHECK(result.quality.phase_degrees == Approx(114.6).epsilon(0.06));
    CHECK(result.quality.residual < 1.2);
  }
}

TEST_CASE("macromolecules that no training saw move the singlets by under 20 %, and the multiplets by under 30 %") {
  const Quantification result =
      quantify(stored_model(), brain(philips()), {.water = philips().water(), .scaling = unrelaxed});
  CHECK(error(result, "tNAA", 12) < 0.2);
  CHECK(error(result, "tCr", 9) < 0.2);
  CHECK(error(result, "tCho", 1.8) < 0.2);
  CHECK(error(result, "mI", 6) < 0.3);
  CHECK(error(result, "Glx", 13.5) < 0.3);
}

TEST_CASE("a tumour is not reported as healthy") {
  Amounts tumour = grey_matter;
  tumour["NAA"] = tumour["NAAG"] = 0;
  tumour["GPC"] = tumour["PC"] = 2.5;
  tumour["Lac"] = 9;
  Fid spectrum = brain(philips(), tumour);
  spectrum.samples += philips().scan({}, philips().line(1.3, 200, 18) + philips().line(0.9, 70, 18)).samples;
  const Quantification result = quantify(stored_model(), spectrum, {.water = philips().water(), .scaling = unrelaxed});
  CHECK(result.at("tNAA").concentration < 1.5);
  CHECK(error(result, "tCho", 5) < 0.2);
  CHECK(result.at("Lac").concentration > 6);  // A healthy brain has at most 1 mM.
}

TEST_CASE("without water the results are ratios, the sums add up, and so do the curves") {
  const Quantification result = quantify(stored_model(), brain(philips()));
  const auto& curves = result.curves;
  CHECK_FALSE(result.millimolar);
  CHECK(result.notes.empty());
  CHECK(result.model == stored_model().hash);
  CHECK(result.at("tCr").concentration == Approx(1));
  CHECK(result.at("Glx").ratio_tcr == Approx(result.at("Glu").concentration + result.at("Gln").concentration));
  CHECK(curves.fit.isApprox(curves.shares.rowwise().sum() + curves.background));
  CHECK(curves.spectrum.isApprox(curves.fit + curves.residual));
  Index peak = 0;
  curves.predicted.maxCoeff(&peak);
  CHECK(std::abs(curves.ppm[peak] - 2.008) < 0.008);
  CHECK(curves.epistemic_sd[peak] > 0);
  CHECK(curves.aleatoric_sd[peak] > curves.aleatoric_sd.tail(1)[0]);
}

TEST_CASE("more noise gives a lower SNR and a higher uncertainty") {
  const Quantification good = quantify(stored_model(), brain(philips(), grey_matter, 2));
  const Quantification poor = quantify(stored_model(), brain(philips(), grey_matter, 12));
  CHECK(good.quality.snr / poor.quality.snr == Approx(6).epsilon(0.15));
  CHECK(poor.at("Glu").uncertainty_percent > good.at("Glu").uncertainty_percent);
}

TEST_CASE("the seed, and not the number of threads, decides the result") {
  const auto naa = [](std::uint64_t seed, int threads) {
    return quantify(stored_model(), brain(philips()), {.seed = seed, .threads = threads}).at("NAA").network;
  };
  const double expected = naa(1, 1);
  CHECK(std::abs(naa(1, 2) - expected) < 1e-5);
  CHECK(naa(2, 1) != expected);
}

TEST_CASE("what was assumed, corrected or is in doubt is noted") {
  Fid spectrum = brain(philips());
  spectrum.samples = spectrum.samples.conjugate().eval();
  spectrum.acquisition.sequence.reset();
  check_mentions(notes_of(quantify(stored_model(), spectrum)), {"conjugated", "names no sequence"});
  check_mentions(notes_of(quantify(stored_model(), brain(philips(), grey_matter, 25))), {"SNR is below"});

  Fid unknown = brain(philips());
  unknown.samples += philips().scan({}, philips().line(0.5, 25)).samples;
  check_mentions(notes_of(quantify(stored_model(), unknown)), {"does not explain", "near 0.5"});
}

TEST_CASE("a spectrum that lies beyond the alignment's reach is a misfit") {
  for (const double ppm : {-1.0, -0.6, -0.45, -0.36, 0.36, 0.45, 0.6, 1.0}) {
    CAPTURE(ppm);
    CHECK(quantify(stored_model(), philips().shifted(brain(philips()), ppm)).at("tNAA").flag == Flag::misfit);
  }
}

TEST_CASE("a water scan as the spectrum, is refused, and one of another gain is flagged") {
  const Fid unsuppressed = philips().scan(grey_matter, philips().line(4.65, 50000));
  check_mentions(error_of([&] { quantify(stored_model(), unsuppressed); }), {"not suppressed"});
  check_mentions(error_of([&] { quantify(stored_model(), philips().water()); }), {"not suppressed"});
  Fid faint = philips().water();
  faint.samples /= 100;
  CHECK(quantify(stored_model(), brain(philips()), {.water = faint}).at("tNAA").flag == Flag::water);
}

TEST_CASE("a model refuses another field, echo time or nucleus, with the command that trains a model") {
  const auto refusal = [](const Acquisition& acquisition) {
    return error_of([&] { choose_model(shipped_models(), acquisition); });
  };
  check_mentions(refusal({.mhz = 297.2, .te_ms = 30}),
                 {"mcdrop-mrs train --mhz 297.2 --te 30 --sequence press", "123-128 MHz"});
  check_mentions(refusal({.mhz = 123.2, .te_ms = 50, .sequence = Localisation::steam}),
                 {"--te 50 --sequence steam", "TE 20-45 ms"});
  check_mentions(refusal({.mhz = 123.2, .te_ms = 30, .nucleus = "31P"}), {"proton", "31P"});
  CHECK_THROWS_AS(choose_model(shipped_models(), {.mhz = 123.2}), AcquisitionError);

  Fid late = brain(philips());
  late.acquisition.te_ms = 35;
  CHECK_THROWS_AS(quantify(stored_model(), late), UnsupportedAcquisition);
}

}  // namespace mcdrop::test::quantification
