// Compounds that the fit takes in only when it is asked to.

#include <doctest/doctest.h>

#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/stats/outliers.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::added_compounds {

using namespace mrs;
using enum Pulse::Shape;

struct Hardship {
  const char* name;
  double noise = 1;
  bool own_t2s = false;  ///< Whether each line of the macromolecules draws a T2 of its own.
  /// Each scanner's field and refocusing pulse. The fit simulates none of these pulses.
  std::vector<std::pair<double, Pulse>> scanners{{127.74, {sinc, 5, 1250, 165}}, {127.74, {sinc, 13.2, 1450}}};
};

/// Macromolecules at TE 97 ms, with lines where brains have them. Each line's size and width are drawn.
Signal macromolecules(const Scanner& scanner, bool own_t2s, Random random) {
  Signal sum = Signal::Zero(2048);
  double t2_ms = random.uniform(22, 36);
  for (const auto& [ppm, protons] : {std::pair{0.92, 40},
                                     {1.21, 15},
                                     {1.39, 28},
                                     {1.67, 30},
                                     {2.04, 60},
                                     {2.26, 40},
                                     {2.7, 10},
                                     {2.99, 22},
                                     {3.21, 7},
                                     {3.75, 25},
                                     {3.95, 30}}) {
    if (own_t2s) t2_ms = random.uniform(22, 36);
    const double size = protons * std::exp(random.normal(0, 0.2) - 67 / t2_ms);
    sum += scanner.line(ppm, size, random.uniform(16, 28));
  }
  return sum;
}

/// What is seen at TE 97 ms of a glioma with so much 2HG. Its amounts, T2s, fat, shim and noise are drawn. The noise
/// would give a healthy brain an SNR of 90 to 270, as the real spectra in docs/mrs/accuracy.md would have at this echo
/// time.
Fid glioma(const Scanner& scanner, double mm, const Hardship& hardship, Random random) {
  static const Amounts changes{{"NAA", 0.3}, {"NAAG", 0.4}, {"Cr", 0.7}, {"PCr", 0.7}, {"GPC", 1.7}, {"PC", 1.7},
                               {"Glu", 0.4}, {"GABA", 0.6}, {"Lac", 6},  {"Ala", 2},   {"Gly", 2}};
  Amounts amounts = grey_matter;
  amounts.insert({{"Asc", 1}, {"Gly", 0.8}, {"sI", 0.3}});
  for (auto& [name, amount] : amounts)
    amount *= (changes.contains(name) ? changes.at(name) : 1) * std::exp(random.normal(0, 0.4));
  amounts["2HG"] = mm;
  for (auto& [name, amount] : amounts)
    amount *= std::exp(-97 / metabolite_relaxation(name, 127.74).t2_ms * random.uniform(0.75, 1.25));
  const Signal fat =
      scanner.line(1.3, 40, 18) + scanner.line(0.9, 10, 18) + scanner.line(2.04, 5, 20) + scanner.line(2.25, 3, 20);
  Fid fid = scanner.scan(amounts, macromolecules(scanner, hardship.own_t2s, random.fork(1)) +
                                      std::pow(random.uniform(), 2) * fat + scanner.line(4.67, 300, 5));
  fid.samples.array() *= scanner.line(4.65, 1, random.uniform(0, 6)).array();
  fid.acquisition.first_echo_ms = 32;
  return with_noise(fid, hardship.noise * random.uniform(0.3, 0.9), random);
}

/// Of 100 gliomas with 3 mM of 2HG and 100 with none, in how many it is found. A misfit finds nothing.
std::pair<int, int> detections(const Hardship& hardship) {
  int found = 0, falsely = 0, held = 0, misfits = 0;
  std::vector<double> snr;
  for (const auto& [mhz, pulse] : hardship.scanners) {
    const Scanner scanner({.mhz = mhz, .te_ms = 97, .points = 2048, .first_echo_ms = 32, .refocusing = pulse}, {"2HG"});
    const QuantifyOptions options{.water = scanner.water(),
                                  .scaling = {.water_attenuation = 0.7, .relaxation = Relaxation::t2},
                                  .added = {"2HG"}};
    for (int n = 0; n < 100; ++n) {
      const double mm = n < 50 ? 3 : 0;
      const Quantification result =
          quantify(glioma(scanner, mm, hardship, Random(std::lround(pulse.ms)).fork(n)), options);
      const Estimate& estimate = result.at("2HG");
      misfits += result.misfit.empty() ? 0 : 1;
      (mm > 0 ? found : falsely) += estimate.low95 > 0 && result.misfit.empty() ? 1 : 0;
      held += is_within(mm, estimate.low95, estimate.high95) ? 1 : 0;
      snr.push_back(result.quality.snr);
    }
  }
  MESSAGE("2HG, ", std::string(hardship.name), ": median SNR ", median_of(snr), ", found in ", found, " %, falsely in ",
          falsely, " %, held in ", held / 2.0, " %, misfits ", misfits / 2.0, " %");
  CHECK(held >= 180);
  CHECK(misfits <= 4);
  return {found, falsely};
}

TEST_CASE("in gliomas at 32 + 65 ms, 3 mM of 2HG is mostly found, and is seldom found falsely" * survey()) {
  const auto [found, falsely] = detections({"as usual"});
  CHECK(found >= 85);
  CHECK(falsely <= 6);
}

TEST_CASE("in gliomas with other pulses, more noise or less regular macromolecules, the intervals of 2HG still hold" *
          survey()) {
  detections(
      {.name = "other scanners", .scanners = {{123.25, {sinc, 6.9, 1270, 175}}, {127.74, {sinc, 4.4, 1800, 185}}}});
  detections({.name = "twice the noise", .noise = 2});
  detections({.name = "a T2 for each line", .own_t2s = true});
}

TEST_CASE("each optional compound comes back in its amount, and the others are not found") {
  std::vector<std::string> all;
  for (const auto& [title, molecule] : optional_compounds()) all.emplace_back(title);
  const Scanner scanner({.points = 2048}, optional_names(all));
  for (const std::string_view name : optional_names(all)) {
    Amounts amounts = grey_matter;
    amounts[std::string(name)] = 5;
    const Quantification result = quantify(with_noise(scanner.scan(amounts, scanner.macromolecules()), 1, Random(1)),
                                           {.water = scanner.water(), .scaling = unrelaxed, .added = all});
    INFO(std::string(name));
    CHECK(result.misfit == "");
    CHECK(result.strays.empty());
    CHECK(result.at(name).concentration == Approx(5).epsilon(0.25));
    for (const std::string_view other : optional_names(all)) {
      INFO(std::string(other));
      CHECK((result.at(other).low95 > 0.3) == (other == name));
    }
  }
}

TEST_CASE("a compound is added to a user's basis too, and a wrong name or timing is refused") {
  const BasisSet own = basis_set(philips().basis());
  Fid spectrum = with_noise(
      philips().scan(grey_matter, philips().macromolecules() +
                                      philips().line(2.394, 4 * 2).cwiseProduct(lorentzian(0, 1, 2048, 2000))),
      1, Random(2));
  const Quantification result =
      quantify(spectrum, {.water = philips().water(), .scaling = unrelaxed, .basis = &own, .added = {"suc", "Suc"}});
  CHECK(result.at("Suc").concentration == Approx(2).epsilon(0.2));
  CHECK(result.estimates.size() == 28);
  check_mentions(error_of([&] { quantify(spectrum, {.added = {"gold"}}); }), {"gold", "2HG (2-hydroxyglutarate)"});
  spectrum.acquisition.first_echo_ms = 32;
  check_mentions(error_of([&] { quantify(spectrum); }), {"shorter than the echo time of 30"});
}

}  // namespace mcdrop::test::added_compounds
