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

/// Two subjects with one spectrum. The second's water is weaker, so it has 1.2 times the mM.
struct WithStudy : WithSpectra {
  WithStudy() {
    mrs::Fid water = mrs::read_raw(path() / "in/water.H2O");
    water.samples /= 1.2;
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
  CHECK(mm("2_a") == Approx(1.2 * mm("1_a")).epsilon(1e-4));
  CHECK(naa("2_a").at("water") == "2_a.H2O");
  check_mentions(outcome.output, {"water study/1/a.H2O", "water study/2/a.H2O"});
  check_mentions(content("out/2_a.html"), {"2_a.H2O"});
  check_mentions(content("out/index.html"),
                 {R"(<a href="1_a.html">1_a</a>)", "2_a.H2O", text(std::fixed, std::setprecision(2), mm("2_a"))});
  CHECK(!mentions("out", "study/"));

  succeed({"quantify", "study", "--no-water", "--out", "ratios"});
  CHECK(rows("ratios/results.csv").front().at("unit") == "/tCr");
}

TEST_CASE_FIXTURE(WithStudy, "the library quantifies a study as the tool does") {
  using namespace mrs;
  const std::filesystem::path folder = path() / "study";
  std::vector<Quantification> results;
  const Study study = find_study({folder});  // With its errors and notes.
  for (const StudyEntry& entry : study.entries) {
    const Measurement scans = read_measurement(entry);  // Throws for an ambiguous pairing.
    results.push_back(quantify(scans.spectrum, {.water = scans.water, .scaling = {.tissue = entry.tissue}}));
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
  CHECK(rows("out/results.csv").size() == 27);
  check_mentions(content("out/index.html"), {"could not quantify 2_a, b."});
}

TEST_CASE_FIXTURE(WithStudy, "a list gives each spectrum its water and its tissue, and its other columns go nowhere") {
  write("study/list.csv", text("patient,spectrum,water,gm,wm,csf\n", patient, ",1/a.RAW,2/a.H2O,0.6,0.4,0\n", patient,
                               ",2/a.RAW,1/a.H2O,0,1,0\n", patient, ",../in/sim0001.RAW,1/a.H2O\n"));
  check_fails({"quantify", "study/list.csv", "--tr", "100000", "--metabolite-attenuation", "1", "--out", "out"}, 1,
              {"sim0001.RAW: it has no tissue fractions"});
  CHECK(mm("1_a") / mm("2_a") == Approx(1.2 * 29697 / (36080 * std::exp(-30 / 79.2))).epsilon(0.002));
  for (const Row& row : rows("out/results.csv")) CHECK(row.at("correction") == "tissue");
  CHECK(!mentions("out", patient));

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
  succeed({"quantify", "study/1", "--sequence", "press", "--tr", "2000", "--out", "out"});
  CHECK(mm("b_svs") == Approx(mm("a")).epsilon(0.01));
  check_mentions(content("out/b_svs.html"), {"Combined 2 coils", "averaged 4 transients of the spectrum"});
}

TEST_CASE_FIXTURE(WithSpectra, "the patient's name in the names of Siemens' files goes no further") {
  const mrs::Fid fid = spectrum(), water = mrs::read_raw(path() / "in/water.H2O");
  write("export/QUUX.MR.HEAD.0004.0001.2016.04.29.12.15.13.554000.71.IMA",
        DicomSpectrumFile{fid.samples, false, fid.mhz(), fid.bandwidth_hz(), 30, 1, 1, "1.4", "QUUX"}.bytes());
  write("export/QUUX.MR.HEAD.0005.0001.2016.04.29.12.17.13.554000.72.IMA",
        DicomSpectrumFile{water.samples, false, fid.mhz(), fid.bandwidth_hz(), 30, 1, 1, "1.5", "QUUX ref"}.bytes());
  write("rda/QUUX.MR.HEAD.0007.0001.rda", rda_file(fid.samples, fid.mhz(), fid.bandwidth_hz()));
  write("rda/QUUX.MR.HEAD.0007.0001_ref.rda", rda_file(water.samples, fid.mhz(), fid.bandwidth_hz()));
  succeed({"quantify", "rda", "export", "--out", "out"});
  CHECK(row_of(rows("out/results.csv"), "MR_0004_71", "NAA").at("water") == "MR_0005_72.IMA");
  CHECK(!mentions("out", "QUUX"));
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

TEST_CASE_FIXTURE(WithSpectra, "a folder of 0.2.0 keeps every row, and its spectra can be quantified again") {
  succeed({"quantify", "in", "--relaxation", "none", "--out", "new"});
  std::string table;
  for (const std::string whole = content("new/results.csv"); const std::string_view line : split(whole, '\n')) {
    const auto fields = split(line, ',');  // That release had 23 columns, and a spreadsheet may have saved them since.
    table += text(line.substr(0, fields.at(23).data() - line.data() - 1), "\r\n");
  }
  write("out/results.csv", "\xEF\xBB\xBF" + table);
  write("out/index.html",
        R"(Each name leads to its spectrum's page. <a href="results.csv">results.csv</a> has every metabolite.)");
  for (const char* page : {"out/sim0000.html", "out/sim0001.html"}) write(page, "an earlier page");
  succeed({"quantify", "in/sim0000.RAW", "--out", "out"});
  CHECK(list("out") == list("new"));
  CHECK(rows("out/results.csv").size() == rows("new/results.csv").size());
  CHECK(row_of(rows("out/results.csv"), "sim0000", "Glx") == row_of(rows("new/results.csv"), "sim0000", "Glx"));
  CHECK(row_of(rows("out/results.csv"), "sim0001", "Glx").at("crlb") ==
        row_of(rows("new/results.csv"), "sim0001", "Glx").at("crlb"));
  CHECK(content("out/sim0001.html") == "an earlier page");
}

TEST_CASE_FIXTURE(WithSpectra, "a spectrum is counted once when a namesake lengthens its name") {
  write("study/a/met.RAW", content("in/sim0000.RAW"));
  write("study/'=z.RAW", content("in/sim0001.RAW"));
  succeed({"quantify", "study", "--out", "out"});
  write("study/b/met.RAW", content("in/sim0001.RAW"));
  succeed({"quantify", "study", "--out", "out"});
  const auto table = rows("out/results.csv");
  CHECK(table.size() == 3 * 27);
  CHECK(row_of(table, "a_met", "NAA").at("spectrum") != row_of(table, "b_met", "NAA").at("spectrum"));
}

TEST_CASE_FIXTURE(WithSpectra, "a renamed spectrum counts once, and one that now fails leaves the table") {
  succeed({"quantify", "in", "--out", "out"});
  std::filesystem::rename(path() / "in/sim0000.RAW", path() / "in/first.RAW");
  write("in/sim0001.RAW", "damaged");
  check_fails({"quantify", "in", "--out", "out"}, 1, {"sim0001.RAW"});
  for (const Row& row : rows("out/results.csv")) CHECK(row.at("file") == "first");
  check_mentions(content("out/index.html"), {"1 spectrum,", "could not quantify sim0001."});
}

TEST_CASE_FIXTURE(WithStudy, "a refused run changes nothing, and the table tells batches with other options apart") {
  succeed({"quantify", "study", "--out", "out"});
  const std::string page = content("out/1_a.html"), table = content("out/results.csv");
  check_fails({"quantify", "study", "--no-water", "--out", "out"}, 1, {"cannot mix"});
  CHECK(content("out/1_a.html") == page);
  CHECK(content("out/results.csv") == table);
  succeed({"quantify", "in/sim0001.RAW", "--water", "in/water.H2O", "--water-attenuation", "0.5",
           "--no-eddy-correction", "--out", "out"});
  CHECK(std::stod(naa("1_a").at("visible_water_mm")) == Approx(35880 * std::exp(-30 / 79.2)));
  CHECK(naa("sim0001").at("visible_water_mm") == "17940");
  CHECK(naa("1_a").at("eddy_correction") == "water");
  CHECK(naa("sim0001").at("eddy_correction") == "none");
  CHECK(naa("1_a").at("sequence") == "press");
  CHECK(naa("1_a").at("te_ms") == "30");
}

TEST_CASE_FIXTURE(WithStudy, "a table has one relaxation and one correction, and a wrong option loses no row") {
  check_mentions(succeed({"quantify", "study/1", "--out", "t2"}).errors, {"corrected for T2 but not for T1"});
  CHECK(rows("t2/results.csv").at(0).at("relaxation") == "t2");

  write("mixed/a.RAW", content("in/sim0000.RAW"));
  write("mixed/b.rda", rda_file(spectrum().samples, spectrum().mhz(), spectrum().bandwidth_hz()));
  check_fails({"quantify", "mixed", "--out", "ratios"}, 1, {"a.RAW: the repetition time is not known; give --tr"});
  for (const Row& row : rows("ratios/results.csv")) CHECK(row.at("relaxation") == "literature");

  succeed({"quantify", "study", "--relaxation", "none", "--out", "out"});
  const auto add = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"quantify", "in/sim0001.RAW", "--tr", "2000", "--out", "out"});
    return run(options);
  };
  check_mentions(add({"--water", "in/water.H2O"}).errors, {"--relaxation none, so this run keeps that"});
  CHECK(naa("sim0001").at("relaxation") == "none");
  const std::string table = content("out/results.csv");
  check_mentions(add({"--water", "in/water.H2O", "--relaxation", "literature"}).errors, {"cannot mix"});
  check_mentions(add({"--water", "in/water.H2O", "--tissue", "0.6,0.3,0.1"}).errors, {"cannot mix"});
  CHECK(add({"--water", "in/mistyped.H2O"}).status == 1);
  CHECK(add({"--water", "in/water.H2O", "--t1", "mistyped.nii"}).status == 1);
  CHECK(content("out/results.csv") == table);
}

TEST_CASE_FIXTURE(Workplace, "simulated spectra all have the frequency that was asked for, and go with their water") {
  succeed({"simulate", "--mhz", "123.2", "--count", "6", "--out", "in"});
  for (const std::string& name : list("in"))
    CHECK((name == "truth.csv" || mrs::read_raw(path() / "in" / name).mhz() == 123.2));
  succeed({"quantify", "in", "--water", "in/water.H2O", "--out", "out"});
}

TEST_CASE_FIXTURE(WithSpectra, "the index shows no concentration of a misfit") {
  Random random(1);
  const mrs::Fid fid = spectrum();
  mrs::write_raw(path() / "noise.RAW", {random_signal(fid.samples.size(), random), fid.acquisition});
  succeed({"quantify", "noise.RAW", "--out", "out"});
  check_mentions(content("out/index.html"), {"<td>misfit</td>", "<td></td><td></td><td></td><td></td><td></td></tr>"});
}

TEST_CASE_FIXTURE(Workplace, "a folder of Philips pairs needs no options" * needs_data()) {
  for (const auto& file : std::filesystem::directory_iterator(data_path("mrs/in-vivo"))) {
    if (file.path().filename().string().starts_with("sub-")) write(file.path().filename(), read_file(file));
  }
  succeed({"quantify", ".", "--out", "out"});
  CHECK(row_of(rows("out/results.csv"), "sub-02_ses-01_PRESS_raw-act_noID", "tCr").at("water") ==
        "sub-02_ses-01_PRESS_raw-ref_noID.SDAT");
  CHECK(rows("out/results.csv").size() == 2 * 27);
}

}  // namespace mcdrop::test::study_command
