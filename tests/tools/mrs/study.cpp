#include <doctest/doctest.h>

#include <set>
#include <string>
#include <vector>

#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/formats/folder.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::study_command {

/// Two subjects with one spectrum. The second's water is half as strong, so it has twice the mM.
struct WithStudy : WithSpectra {
  WithStudy() {
    mrs::Fid water = mrs::read_raw(path() / "in/water.H2O");
    water.samples /= 2;
    write("study/1/a.RAW", content("in/sim0000.RAW"));
    write("study/1/a.H2O", content("in/water.H2O"));
    write("study/2/a.RAW", content("in/sim0000.RAW"));
    write("study/2/a.H2O", mrs::formats::format_raw(water));
  }

  Row naa(const std::string& name) const { return row_of(rows("out/results.csv"), name, "tNAA"); }
  double mm(const std::string& name) const { return std::stod(naa(name).at("concentration")); }
};

TEST_CASE_FIXTURE(WithStudy, "a study gives one table and an index, and says which water went with which spectrum") {
  const Outcome outcome = succeed({"quantify", "study", "--out", "out"});
  CHECK(list("out") == std::set<std::string>{"1_a.html", "2_a.html", "index.html", "results.csv"});
  CHECK(mm("2_a") == Approx(2 * mm("1_a")).epsilon(1e-4));
  CHECK(naa("2_a").at("water") == "2_a.H2O");
  check_mentions(outcome.output, {"water study/1/a.H2O", "water study/2/a.H2O"});
  check_mentions(content("out/2_a.html"), {"2_a.H2O"});
  check_mentions(content("out/index.html"),
                 {R"(<a href="1_a.html">1_a</a>)", "2_a.H2O", text(std::fixed, std::setprecision(2), mm("2_a"))});
  for (const std::string& name : list("out")) CHECK(content("out/" + name).find("study/") == std::string::npos);

  succeed({"quantify", "study", "--no-water", "--out", "ratios"});
  CHECK(rows("ratios/results.csv").front().at("unit") == "/tCr");
}

TEST_CASE_FIXTURE(WithStudy, "the library quantifies a study as the tool does") {
  using namespace mrs;
  const std::filesystem::path folder = path() / "study";
  const Model& model = shipped_model();
  std::vector<Quantification> results;
  const Study study = find_study({folder});  // With its errors and notes.
  for (const StudyEntry& entry : study.entries) {
    const Measurement scans = read_measurement(entry);  // Throws for an ambiguous pairing.
    results.push_back(quantify(model, scans.spectrum, {.water = scans.water, .scaling = {.tissue = entry.tissue}}));
  }
  succeed({"quantify", "study", "--out", "out"});
  CHECK(results.at(1).at("tNAA").concentration == Approx(mm("2_a")).epsilon(1e-3));
}

TEST_CASE_FIXTURE(WithStudy, "a spectrum whose water is ambiguous or missing is an error, and the rest are done") {
  write("study/2/a_ref.RAW", content("in/water.H2O"));
  write("study/3/b.RAW", content("in/sim0001.RAW"));
  check_fails({"quantify", "study", "--out", "out"}, 1,
              {"2/a.RAW: its water scan is ambiguous", "2/a.H2O or study/2/a_ref.RAW", "b.RAW: it has no water scan",
               "--no-water"});
  CHECK(rows("out/results.csv").size() == 21);
  check_mentions(content("out/index.html"), {"could not quantify 2_a, b."});
}

TEST_CASE_FIXTURE(WithStudy, "a list gives each spectrum its water and its tissue, and its other columns go nowhere") {
  write("study/list.csv", text("patient,spectrum,water,gm,wm,csf\n", patient, ",1/a.RAW,2/a.H2O,0.6,0.4,0\n", patient,
                               ",2/a.RAW,1/a.H2O\n"));
  succeed({"quantify", "study/list.csv", "--tr", "100000", "--metabolite-attenuation", "1", "--out", "out"});
  CHECK(mm("1_a") / mm("2_a") == Approx(2 * 29697 / (35880 * 0.7)).epsilon(0.002));
  CHECK(naa("1_a").at("correction") == "tissue");
  CHECK(naa("2_a").at("correction") == "white-matter");
  for (const std::string& name : list("out")) CHECK(content("out/" + name).find(patient) == std::string::npos);

  write("study/results.csv", content("study/list.csv"));
  check_fails({"quantify", "study/results.csv", "--out", "study"}, 1, {"would replace an input"});
}

TEST_CASE_FIXTURE(WithStudy, "a BIDS scan with its coils and transients apart gives the mM of the combined one") {
  const auto uncombined = [](const mrs::Fid& fid, short transients) {
    const Index points = fid.samples.size();
    NiftiMrsFile file{.signal = mrs::Signal(points * 2 * transients),
                      .dims = {1, 1, 1, static_cast<short>(points), 2, transients},
                      .dwell = static_cast<float>(1 / fid.bandwidth_hz())};
    file.json = replaced(file.json, "127.75", text(fid.mhz()));
    for (Index k = 0; k < transients; ++k) {
      const mrs::Signal drift = std::polar(1.0, 2.0 * k) * mrs::lorentzian(3.0 * k - 3, 0, points, fid.bandwidth_hz());
      file.signal.segment(2 * k * points, points) = fid.samples.cwiseProduct(drift);
      file.signal.segment((2 * k + 1) * points, points) = mrs::Complex(-1, 2) * fid.samples.cwiseProduct(drift);
    }
    return file.bytes();
  };
  write("study/1/b_svs.nii", uncombined(spectrum(), 4));
  write("study/1/b_mrsref.nii", uncombined(mrs::read_raw(path() / "in/water.H2O"), 2));
  succeed({"quantify", "study/1", "--out", "out"});
  CHECK(mm("b_svs") == Approx(mm("a")).epsilon(0.01));
  check_mentions(content("out/b_svs.html"), {"Combined 2 coils", "averaged 4 transients of the spectrum"});
}

TEST_CASE_FIXTURE(WithSpectra, "the patient's name in the names of Siemens' files goes no further") {
  const mrs::Fid fid = spectrum(), water = mrs::read_raw(path() / "in/water.H2O");
  write("export/QUUX.MR.HEAD.0004.0001.2016.04.29.12.15.13.554000.71.IMA",
        DicomSpectrumFile{fid.samples, false, fid.mhz(), fid.bandwidth_hz(), 30, 1, 1, "1.4", "QUUX"}.bytes());
  write("export/QUUX.MR.HEAD.0005.0001.2016.04.29.12.17.13.554000.72.IMA",
        DicomSpectrumFile{water.samples, false, fid.mhz(), fid.bandwidth_hz(), 30, 1, 1, "1.5", "QUUX ref"}.bytes());
  succeed({"quantify", "export", "--out", "out"});
  CHECK(row_of(rows("out/results.csv"), "MR_0004_71", "NAA").at("water") == "MR_0005_72.IMA");
  for (const std::string& name : list("out"))
    CHECK(text(name, content("out/" + name)).find("QUUX") == std::string::npos);
}

TEST_CASE_FIXTURE(WithSpectra, "a table of the first release is added to, and the user's own index is kept") {
  write("out/results.csv",
        "file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,linewidth_hz,"
        "model,flag,residual,spectrum\nold,tNAA,1.25,/tCr,,,,1.25,3,40,5,abc,,1,s12\n");
  write("out/index.html", "mine");
  succeed({"quantify", "in/sim0000.RAW", "--out", "out"});
  const Row old = row_of(rows("out/results.csv"), "old", "tNAA");
  CHECK(old.at("spectrum") == "s12");
  CHECK(old.at("water").empty());
  CHECK(content("out/index.html") == "mine");
  check_mentions(content("out/study-index.html"), {"old.html", "<td>1.25</td>", "sim0000.html"});
}

TEST_CASE_FIXTURE(WithSpectra, "a spectrum is counted once when a namesake lengthens its name") {
  write("study/a/met.RAW", content("in/sim0000.RAW"));
  write("study/'=z.RAW", content("in/sim0001.RAW"));
  succeed({"quantify", "study", "--out", "out"});
  write("study/b/met.RAW", content("in/sim0001.RAW"));
  succeed({"quantify", "study", "--out", "out"});
  const auto table = rows("out/results.csv");
  CHECK(table.size() == 3 * 21);
  CHECK(row_of(table, "a_met", "NAA").at("spectrum") != row_of(table, "b_met", "NAA").at("spectrum"));
}

TEST_CASE_FIXTURE(WithSpectra, "another subject's water is not taken for a shorter form of a name") {
  write("study/sub-02_ses-01.RAW", content("in/sim0000.RAW"));
  write("study/sub-01.H2O", content("in/water.H2O"));
  const mrs::Study study = mrs::find_study({*this / "study"});
  REQUIRE(study.entries.size() == 1);
  CHECK(study.entries[0].water.empty());
  CHECK(!study.entries[0].doubt.empty());
}

TEST_CASE_FIXTURE(WithSpectra, "the index shows no concentration of a misfit") {
  Random random(1);
  const mrs::Fid fid = spectrum();
  mrs::write_raw(path() / "noise.RAW", {random_signal(fid.samples.size(), random), fid.acquisition});
  succeed({"quantify", "noise.RAW", "--out", "out"});
  check_mentions(content("out/index.html"), {"<td></td><td></td><td></td><td></td><td></td><td>misfit"});
}

TEST_CASE_FIXTURE(Workplace, "a folder of Philips pairs needs no options" * needs_data()) {
  for (const auto& file : std::filesystem::directory_iterator(data_path("mrs/in-vivo"))) {
    if (file.path().filename().string().starts_with("sub-")) write(file.path().filename(), read_file(file));
  }
  succeed({"quantify", ".", "--out", "out"});
  CHECK(row_of(rows("out/results.csv"), "sub-02_ses-01_PRESS_raw-act_noID", "tCr").at("water") ==
        "sub-02_ses-01_PRESS_raw-ref_noID.SDAT");
  CHECK(rows("out/results.csv").size() == 2 * 21);
}

}  // namespace mcdrop::test::study_command
