// A spectrum with its water scan, however the two were saved.

#include <doctest/doctest.h>

#include "mrs/formats/folder.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::pairs {

TEST_CASE_FIXTURE(WithSpectra,
                  "a pair's result does not depend on its formats, or on an offset or gain that both share") {
  const mrs::Fid fid = spectrum(), water = mrs::read_raw(path() / "in/water.H2O");
  const Index points = fid.samples.size();
  const mrs::Signal eddy = (mrs::Complex(0, 1) * mrs::lorentzian(0, 8, points, fid.bandwidth_hz())).array().exp();
  Random random(14);
  constexpr int pairs = 15;
  for (int pair = 0; pair < pairs; ++pair) {
    const double offset_hz = pair == 0 ? 0 : random.uniform(-0.2, 0.2) * fid.mhz();
    const mrs::Complex gain = pair == 0 ? 1 : std::polar(std::pow(10, random.uniform(-6, 6)), random.uniform(-3, 3));
    const mrs::Signal shared = gain * eddy.cwiseProduct(mrs::lorentzian(offset_hz, 0, points, fid.bandwidth_hz()));
    for (const auto& [stem, scan] : {std::pair{"x", &fid}, {"y", &water}}) {
      const auto files = in_every_format(scan->samples.cwiseProduct(shared), fid.mhz(), fid.bandwidth_hz());
      auto [name, bytes] = *std::next(files.begin(), scan == &fid ? pair % 7 : random.below(7));
      if (name == "a.RAW") bytes = replaced(bytes, "VOLUME=1", "VOLUME=8");
      if (name == "a.IMA" || name == "a.dcm") bytes = replaced(bytes, "1.2.3", scan == &fid ? "1.2.4" : "1.2.5");
      if (name == "a.SDAT")
        write(text("study/", pair, '/', stem, ".SPAR"), spar_file(points, fid.mhz(), fid.bandwidth_hz()));
      write(text("study/", pair, '/', stem, name.substr(1)), bytes);
    }
  }
  succeed({"quantify", "study", "--mhz", text(fid.mhz()), "--bandwidth", text(fid.bandwidth_hz()), "--te", "30", "--tr",
           "2000", "--sequence", "press", "--out", "out"});
  const auto results = rows("out/results.csv");
  for (int pair = 1; pair < pairs; ++pair) {
    for (const char* name : {"tNAA", "tCr", "tCho", "mI", "Glx"}) {
      INFO(pair, ", ", std::string(name));
      CHECK(std::stod(row_of(results, text(pair, "_x"), name).at("concentration")) ==
            Approx(std::stod(row_of(results, "0_x", name).at("concentration"))).epsilon(0.005));
    }
  }
}

TEST_CASE_FIXTURE(WithSpectra, "a water scan of another gain flags the rows, and leaves the ratios") {
  const std::vector gains{1.0, 0.25, 8.0, 32.0};
  for (const double gain : gains) {
    mrs::Fid water = mrs::read_raw(path() / "in/water.H2O");
    water.samples *= gain;
    write(text("study/", gain, "/a.RAW"), content("in/sim0000.RAW"));
    write(text("study/", gain, "/a.H2O"), mrs::formats::format_raw(water));
  }
  check_mentions(succeed({"quantify", "study", "--out", "out"}).errors, {"Use the ratios"});
  const auto results = rows("out/results.csv");
  for (const double gain : gains) {
    const Row& naa = row_of(results, text(gain, "_a"), "tNAA");
    CHECK(naa.at("flag") == (gain == 1 ? "" : "water"));
    CHECK(std::stod(naa.at("ratio_tcr")) ==
          Approx(std::stod(row_of(results, "1_a", "tNAA").at("ratio_tcr"))).epsilon(1e-4));
  }
}

TEST_CASE_FIXTURE(WithSpectra, "--no-eddy-correction leaves a corrected spectrum as it is") {
  mrs::Fid water = mrs::read_raw(path() / "in/water.H2O");
  water.samples.array() *=
      (mrs::Complex(0, 2) * mrs::lorentzian(0, 20, water.samples.size(), water.bandwidth_hz())).array().exp();
  mrs::write_raw(path() / "eddy.H2O", water);
  succeed({"quantify", "in/sim0000.RAW", "--water", "eddy.H2O", "--no-eddy-correction", "--out", "with"});
  succeed({"quantify", "in/sim0000.RAW", "--water", "in/water.H2O", "--no-eddy-correction", "--out", "without"});
  CHECK(std::stod(row_of(rows("with/results.csv"), "sim0000", "mI").at("ratio_tcr")) ==
        Approx(std::stod(row_of(rows("without/results.csv"), "sim0000", "mI").at("ratio_tcr"))).epsilon(1e-3));
}

TEST_CASE_FIXTURE(Workplace,
                  "Osprey's export needs no options, and another subject's water is refused" * needs_data()) {
  succeed({"quantify", data_path("mrs/sites/osprey-export"), "--out", "out"});
  for (const Row& row : rows("out/results.csv")) check_mentions(row.at("water"), {row.at("subject") + '_', "REF"});
  const auto folder = data_path("mrs/in-vivo");
  check_fails({"quantify", folder / "sub-01_ses-01_PRESS_raw-act_noID.SDAT", "--water",
               folder / "sub-02_ses-01_PRESS_raw-ref_noID.SDAT", "--out", "mixed"},
              1, {"13 mm apart"});
}

}  // namespace mcdrop::test::pairs
