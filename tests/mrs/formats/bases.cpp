#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mrs/formats/files.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test::bases {

using namespace mrs;

constexpr Index points = 1040;
constexpr double mhz = 123.25, bandwidth_hz = 2000;

Signal line(double ppm, double protons, double fwhm_hz = 4) {
  const Eigen::ArrayXd seconds = Eigen::ArrayXd::LinSpaced(points, 0, (points - 1) / bandwidth_hz);
  return protons * (seconds * std::numbers::pi * Complex(-fwhm_hz, 2 * (4.65 - ppm) * mhz)).exp();
}

Signal creatine() { return line(3.027, 3) + line(3.913, 2); }

/// A signal as LCModel's MakeBasis lays it out.
std::string entry(std::string_view name, const Signal& signal, std::string_view more = "", Index shift = 0) {
  const Signal spectrum = fft(signal);
  Signal stored(points);
  for (Index j = 0; j < points; ++j) stored[(j + shift + points) % points] = spectrum[j];
  return text(" $NMUSED\n PPMGAP = 997. 997.\n 997.,\n FILRAW = ,\n $END\n $BASIS\n ID = 'a''''',\n METABO = '", name,
              "  ',\n", more, " ISHIFT = ", shift, "\n $END\n", fortran_numbers(stored, 6, 13, 6));
}

std::string basis_file(const std::string& entries) {
  return text(" $SEQPAR\n HZPPPM = ", mhz, ",\n ECHOT = -1.,\n SEQ = ' '\n $END\n $BASIS1\n FMTBAS = '(6E13.6)',\n",
              " BADELT = 0.0005,\n NDATAB = ", points, "\n $END\n", entries);
}

std::vector<std::string> names_of(const std::vector<BasisSignal>& signals) {
  std::vector<std::string> names(signals.size());
  std::ranges::transform(signals, names.begin(), &BasisSignal::name);
  return names;
}

TEST_CASE("a basis of any scale, phase and offset is brought to the common conventions") {
  Random random(4);
  for (int trial = 0; trial < 12; ++trial) {
    const Complex gain = std::polar(std::pow(10, random.uniform(-8, 8)), random.uniform(-3, 3));
    const Signal offset = line(4.65 + random.uniform(-0.3, 0.3), 1, 0);
    const auto as_stored = [&](const Signal& clean) {
      Signal signal = gain * (clean + line(0, trial % 2 * random.uniform(0.1, 1))).cwiseProduct(offset);
      if (trial % 3 == 0) signal[0] /= 2;
      return signal;
    };
    const Basis basis =
        formats::parse_basis(basis_file(entry("NAA", as_stored(line(2.008, 3)) * 50 * 2 / 4,
                                              " CONC = 50, VOLUME = 2., TRAMP = 4,\n", random.below(41) - 20) +
                                        entry("Cr", as_stored(creatine()))));
    CHECK(relative_error(basis.at("Cr"), creatine()) < 0.005);
    CHECK(relative_error(basis.at("NAA"), line(2.008, 3)) < 0.005);
    CHECK(basis.linewidth_hz == Approx(4).epsilon(0.01));
  }
}

TEST_CASE("a basis may lack metabolites, add some and spell their names its own way") {
  std::string entries = entry("naa", line(2.008, 3) / 7);
  for (const char* name : {"Ins", "PCho", "Scyllo", "2HG", "Mac", "Lip13a", "-CrCH2", "H2O"}) {
    entries += entry(name, line(3.5, 1));
  }
  const Basis basis = formats::parse_basis(basis_file(entries), {.te_ms = 35});
  CHECK(names_of(basis.metabolites) == std::vector<std::string>{"NAA", "mI", "PC", "sI", "2HG"});
  CHECK(names_of(basis.macromolecules) == std::vector<std::string>{"Mac", "Lip13a"});
  CHECK(relative_error(basis.at("mI"), line(3.5, 7)) < 1e-3);
  CHECK(basis.acquisition == Acquisition{.mhz = mhz, .bandwidth_hz = bandwidth_hz, .te_ms = 35});
}

TEST_CASE("a written basis reads back") {
  const Scratch folder;
  Basis basis;
  basis.acquisition = {.mhz = mhz, .bandwidth_hz = bandwidth_hz, .te_ms = 20, .sequence = Localisation::slaser};
  basis.metabolites = {{"Cr", creatine()}, {"Jo's", line(1.3, 3)}};
  basis.macromolecules = {{"Mac", line(0.9, 10, 25)}};
  write_basis(folder / "a.BASIS", basis);
  const Basis back = read_basis(folder / "a.BASIS");
  CHECK(back.acquisition == basis.acquisition);
  CHECK(relative_error(back.at("Jo's"), basis.at("Jo's")) < 1e-3);
  CHECK(relative_error(back.macromolecules.at(0).samples, basis.macromolecules[0].samples) < 1e-3);
}

TEST_CASE("a bad basis is refused with its cause") {
  const Scratch folder;
  const auto check = [&folder](const std::string& content, std::string_view cause) {
    check_mentions(error_of([&] { read_basis(folder.write("a.BASIS", content)); }), {"a.BASIS", cause});
  };
  const std::string clean = basis_file(entry("Cr", creatine()));
  check(replaced(clean, "BADELT = 0.0005", "badelt=-3.99999990e-04"), "encrypted");
  check(clean + entry("Ins", line(3.5, 1)) + entry("mI", line(3.5, 1)), "mI twice");
  check(clean.substr(0, clean.rfind('\n', clean.size() - 200)), "points of Cr");
  check(clean + entry("Glu", line(2.3, 0)), "Glu is all zeros");
  check(replaced(clean, "'Cr  '", "' '"), "no name");
  check(replaced(clean, "NDATAB = 1040", "NDATAB = 999999999"), "points, got 999999999");
  check(replaced(clean, "HZPPPM", "MHZ"), "does not state its spectrometer frequency");
  check(basis_file(entry("Glu", line(2.3, 2))), "none of Cr, PCr and NAA");
  check(basis_file(entry("Cr", creatine().conjugate())), "mirrored");
  check(raw_file(creatine()), "no $BASIS");
}

TEST_CASE("published bases come out on one scale and one frequency axis" * needs_data()) {
  for (const char* name : {"press3T_30ms", "3T_press_Philips_30ms_noMM", "3T_PRESS_Philips_35ms_noMM"}) {
    CAPTURE(std::string(name));
    const Basis basis = read_basis(data_path("mrs/basis") / text(name, ".BASIS"));
    // Calibration looks at creatine alone, so the six protons of scyllo-inositol are a check on it.
    const Signal& scyllo = basis.at("sI");
    const double hz = std::arg(scyllo[101] / scyllo[100]) / (2 * std::numbers::pi) * basis.bandwidth_hz();
    CHECK(std::abs(to_ppm(hz, basis.mhz()) - 3.34) < 0.01);
    CHECK(std::abs(scyllo[0] / 6.0 - 1.0) < 0.05);  // Real pulses excite it 3 % better than creatine.
  }
}

}  // namespace mcdrop::test::bases
