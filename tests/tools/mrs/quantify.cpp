#include <doctest/doctest.h>

#include <set>
#include <string>

#include "mrs/formats/folder.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::quantify_command {

using Names = std::set<std::string>;

double number(const std::vector<Row>& rows, const std::string& file, const std::string& metabolite,
              const std::string& column = "concentration") {
  return std::stod(row_of(rows, file, metabolite).at(column));
}

TEST_CASE_FIXTURE(WithSpectra, "quantify finds what simulate put in, in mM, with the shipped model") {
  succeed({"quantify", "in", "--water", "in/water.H2O", "--out", "out"});
  CHECK(list("out") == Names{"index.html", "results.csv", "sim0000.html", "sim0001.html"});
  CHECK(content("out/results.csv")
            .starts_with("file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,"
                         "linewidth_hz,model,flag"));
  const auto results = rows("out/results.csv"), truth = rows("in/truth.csv");
  CHECK(results.size() == 2 * 27);
  for (const std::string file : {"sim0000", "sim0001"}) {
    const double creatine = number(results, file, "tCr");
    CHECK(creatine == Approx(number(truth, file, "Cr") + number(truth, file, "PCr")).epsilon(0.15));
    CHECK(number(results, file, "tNAA") ==
          Approx(number(truth, file, "NAA") + number(truth, file, "NAAG")).epsilon(0.15));
    CHECK(number(results, file, "mI", "ratio_tcr") == Approx(number(results, file, "mI") / creatine));
    CHECK(row_of(results, file, "Glx").at("unit") == "mM");
    CHECK(row_of(results, file, "Glx").at("correction") == "white-matter");
  }
}

TEST_CASE_FIXTURE(WithSpectra, "the water options scale every concentration as their formulas say") {
  const auto naa = [this](std::vector<std::string> options) {
    options.insert(options.end(), {"in/sim0000.RAW", "--water", "in/water.H2O", "--out", "out", "--passes", "2"});
    options.insert(options.begin(), "quantify");
    succeed(options);
    return number(rows("out/results.csv"), "sim0000", "NAA");
  };
  const double per_mm_of_water = naa({"--relaxation", "none"}) / (35880 * 0.7);
  CHECK(naa({"--water-mm", "40000", "--water-attenuation", "0.5", "--metabolite-attenuation", "0.8"}) ==
        Approx(per_mm_of_water * 40000 * 0.5 / 0.8));
  CHECK(naa({"--tr", "100000", "--tissue", "0.6,0.4,0", "--metabolite-attenuation", "1"}) ==
        Approx(per_mm_of_water * 29697).epsilon(0.002));
  CHECK(rows("out/results.csv").front().at("correction") == "tissue");
  check_fails({"quantify", "in/sim0000.RAW", "--out", "out"}, 1, {"sim0000 in mM"});
  succeed({"quantify", "in/sim0000.RAW", "--out", "out", "--force"});
}

TEST_CASE_FIXTURE(WithSpectra, "one spectrum gives the same ratios in every format, and no patient's name comes out") {
  const mrs::Fid fid = spectrum();
  const std::string mhz = text(fid.mhz());
  for (const auto& [name, bytes] : in_every_format(fid.samples, fid.mhz(), fid.bandwidth_hz()))
    write("all/" + name, bytes);
  write("all/mirrored.RAW", raw_file(fid.samples.conjugate()));
  write("all/a.SPAR", spar_file(fid.samples.size(), fid.mhz(), fid.bandwidth_hz()));

  const Outcome outcome =
      succeed({"quantify", "all", "all/a.SPAR", "--mhz", mhz, "--bandwidth", text(fid.bandwidth_hz()), "--te", "30",
               "--tr", "2000", "--sequence", "press", "--out", "out"});
  check_mentions(outcome.errors, {"mirrored.RAW", "conjugate"});
  const auto results = rows("out/results.csv");
  CHECK(results.size() == 8 * 27);
  for (const Row& row : results) {
    CHECK(row.at("unit") == "/tCr");
    CHECK(std::stod(row.at("concentration")) == Approx(number(results, "a_RAW", row.at("metabolite"))).epsilon(0.001));
  }
  CHECK(!mentions("out", "Zebulon"));
  CHECK((outcome.output + outcome.errors).find("Zebulon") == std::string::npos);
}

TEST_CASE_FIXTURE(WithSpectra, "a spectrum of 2,080 points that lies 0.17 ppm off gives the same ratios") {
  mrs::Fid fid = spectrum();
  fid.samples.conservativeResizeLike(mrs::Signal::Zero(2080));
  fid.samples.array() *= mrs::lorentzian(0.17 * fid.mhz(), 0, 2080, fid.bandwidth_hz()).array();
  mrs::write_raw(path() / "moved.RAW", fid);
  succeed({"quantify", "in/sim0000.RAW", "moved.RAW", "--out", "out"});
  const auto results = rows("out/results.csv");
  for (const char* name : {"tNAA", "tCho", "mI", "Glx"}) {
    CHECK(number(results, "moved", name) / number(results, "sim0000", name) == Approx(1).epsilon(0.01));
  }
}

TEST_CASE_FIXTURE(WithSpectra, "the table keeps other spectra's rows, and never mixes units or spectra") {
  succeed({"quantify", "in/sim0001.RAW", "--out", "out"});
  succeed({"quantify", "in/sim0000.RAW", "--out", "out"});
  const std::string table = content("out/results.csv");
  CHECK(rows("out/results.csv").size() == 2 * 27);
  succeed({"quantify", "in", "--out", "out"});
  CHECK(content("out/results.csv") == table);

  check_fails({"quantify", "in/sim0000.RAW", "--water", "in/water.H2O", "--out", "out"}, 1, {"cannot mix"});
  write("other/sim0000.RAW", content("in/sim0001.RAW"));
  check_fails({"quantify", "other", "--out", "out"}, 1, {"another input named sim0000", "--force"});
  CHECK(content("out/results.csv") == table);
  succeed({"quantify", "other", "--out", "out", "--force"});
  CHECK(number(rows("out/results.csv"), "sim0000", "NAA") == number(rows("out/results.csv"), "sim0001", "NAA"));

  write("mine/results.csv", "subject,age\n1,42\n");
  check_fails({"quantify", "in", "--out", "mine"}, 1, {"results.csv", "columns"});
  CHECK(content("mine/results.csv") == "subject,age\n1,42\n");
}

TEST_CASE_FIXTURE(Workplace, "threads and batches change neither the results nor the order of the messages") {
  succeed({"simulate", "--count", "33", "--out", "in"});
  write("in/sim0003.RAW");
  write("in/sim0004.RAW");
  const auto quantify = [this](const std::string& threads) {
    return run_program(MCDROP_MRS,
                       {"quantify", path() / "in", "--out", path() / threads, "--threads", threads, "--quiet"});
  };
  const Outcome one = quantify("1"), three = quantify("3");
  CHECK(three.status == 1);
  CHECK(three.errors == one.errors);
  CHECK(rows("3/results.csv").size() == 31 * 27);
  CHECK(content("3/results.csv") == content("1/results.csv"));
  CHECK(content("3/sim0032.html") == content("1/sim0032.html"));
}

TEST_CASE_FIXTURE(WithSpectra, "a file's name stays text in the page and the table") {
  const std::string name = "=<script>a,\"b\"\n";
  write(name + ".RAW", content("in/sim0000.RAW"));
  succeed({"quantify", name + ".RAW", "--out", "out"});
  const std::string table = content("out/results.csv");
  check_mentions(table, {"\n\"'=<script>a,\"\"b\"\"\n\",NAA,"});
  CHECK(content("out/" + name + ".html").find("<script>a") == std::string::npos);
  check_mentions(content("out/index.html"),
                 {R"(<a href="%3D%3Cscript%3Ea%2C%22b%22%0A.html">=&lt;script&gt;a,&quot;b)"});
  succeed({"quantify", name + ".RAW", "--out", "out"});
  CHECK(content("out/results.csv") == table);
}

TEST_CASE_FIXTURE(WithSpectra, "a bad input is reported and the rest are done") {
  write("in/empty.rda");
  write("in/bare.RAW", raw_file(spectrum().samples));
  check_fails({"quantify", "in", "absent.SDAT", "--out", "out"}, 1,
              {"empty.rda: the file is empty", "absent.SDAT", "bare.RAW: the file does not state",
               "give --mhz and --bandwidth"});
  CHECK(list("out") == Names{"index.html", "results.csv", "sim0000.html", "sim0001.html"});
}

TEST_CASE_FIXTURE(WithSpectra, "what cannot be quantified is refused with the way out, and leaves nothing") {
  const auto check = [this](std::vector<std::string> arguments, int status,
                            std::initializer_list<std::string_view> words) {
    arguments.insert(arguments.begin(), {"quantify", "--out", "out"});
    check_fails(arguments, status, words);
  };
  write("long.RAW", replaced(content("in/sim0000.RAW"), "ECHOT = 30", "ECHOT = 144"));
  check({"long.RAW", "--te", "30", "--estimator", "published"}, 1,
        {"long.RAW", "states its echo time as 144 ms", "mcdrop-mrs train", "--te 144"});
  check({"in/water.H2O"}, 1, {"water.H2O"});
  check({"in/sim0000.RAW", "--water", "in/sim0000.RAW"}, 1, {"both the spectrum and its water scan"});
  check({"in/sim0000.RAW", "--water", "in/sim0001.RAW"}, 1, {"water scan"});
  check({"in/sim0000.RAW", "--water", "in/water.H2O", "--tissue", "0.5,0.4,0.1"}, 1, {"repetition time", "--tr"});
  check({"in", "--water", "in/water.H2O", "--tissue", "50,40,10"}, 1, {"add up to 1"});
  check({"in", "--model", "in/truth.csv"}, 1, {"truth.csv"});
  check({"in", "--te", "0.03"}, 1, {"echo time", "unit"});
  check({"in", "--tissue", "0.5,0.4,0.1"}, 1, {"--tissue needs a water scan"});
  check({"in", "--water", "in/water.H2O", "--no-water"}, 2, {"--no-water"});
  write("in/long.H2O", replaced(content("in/water.H2O"), "ECHOT = 30", "ECHOT = 144"));
  check({"in/sim0000.RAW", "--water", "in/long.H2O", "--relaxation", "none"}, 1, {"water scan has TE 144 ms"});
  check({"in", "--water", "in/water.H2O", "--tissue-maps", "all.nii"}, 2, {"4-D"});
  check({"in", "--water", ""}, 2, {"--water"});
  check({"in", "--model", ""}, 2, {"--model"});
  check({"in", "--passes", "1"}, 2, {"--passes"});
  CHECK(list() == Names{"in", "long.RAW"});
}

TEST_CASE_FIXTURE(WithSpectra, "--add gives more rows, and the methods name them and the first echo") {
  succeed({"quantify", "in/sim0000.RAW", "--add", "2hg,succinate", "--first-echo", "12", "--out", "out"});
  for (const char* name : {"2HG", "Suc"}) CHECK(row_of(rows("out/results.csv"), "sim0000", name).at("low95") == "0");
  check_mentions(content("out/index.html"), {"2-hydroxyglutarate, succinate", "TE1 12 ms"});
  check_fails({"quantify", "in/sim0000.RAW", "--add", "gold", "--out", "other"}, 2, {"gold", "2HG"});
  succeed({"basis", "--te", "97", "--first-echo", "65", "--add", "2HG", "--ideal-pulses", "--out", "b.BASIS"});
  check_mentions(content("b.BASIS"), {"'2HG'"});
}

TEST_CASE_FIXTURE(WithSpectra, "the fit needs no shipped model") {
  create_directories(path() / "alone/bin");
  std::filesystem::copy_file(MCDROP_MRS, path() / "alone/bin/tool");
  CHECK(
      run_program(path() / "alone/bin/tool", {"quantify", path() / "in/sim0000.RAW", "--out", path() / "out"}).status ==
      0);
  CHECK(rows("out/results.csv").at(0).at("network") == "");
}

TEST_CASE_FIXTURE(WithSpectra, "a water scan may be shorter or longer than its spectrum") {
  mrs::Fid water = mrs::read_raw(path() / "in/water.H2O");
  const auto naa = [&](Index points) {
    mrs::Fid cut = water;
    cut.samples.conservativeResizeLike(mrs::Signal::Zero(points));
    mrs::write_raw(path() / "cut.H2O", cut);
    succeed({"quantify", "in/sim0000.RAW", "--water", "cut.H2O", "--out", "out"});
    return number(rows("out/results.csv"), "sim0000", "tNAA");
  };
  const Index points = water.samples.size();
  const double whole = naa(points);
  CHECK(naa(points / 2) == Approx(whole).epsilon(0.005));
  CHECK(naa(2 * points + 32) == Approx(whole).epsilon(0.005));
}

TEST_CASE_FIXTURE(WithSpectra, "a full disk leaves the earlier results whole, and nothing else") {
  succeed({"quantify", "in/sim0000.RAW", "--out", "out"});
  const std::string table = content("out/results.csv"), page = content("out/sim0000.html");
  const Outcome outcome =
      run_program("sh", {"-c", R"(trap '' XFSZ; ulimit -f 8; exec "$@")", "sh", MCDROP_MRS, "quantify", path() / "in",
                         "--out", path() / "out", "--seed", "1", "--threads", "1"});
  CHECK(outcome.status == 1);
  check_mentions(outcome.errors, {"sim0001.html: cannot write"});
  CHECK(list("out") == Names{"index.html", "results.csv", "sim0000.html"});
  CHECK(content("out/results.csv") == table);
  CHECK(content("out/sim0000.html") == page);
}

TEST_CASE_FIXTURE(Workplace, "real scans give the same ratios in both of their formats, and mirrored" * needs_data()) {
  const auto data = data_path("mrs");
  mrs::Fid mirrored = mrs::read_fid(data / "in-vivo/SVS_30.rda");
  mirrored.samples = mirrored.samples.conjugate();
  mrs::write_raw(path() / "mirrored.RAW", mirrored);
  succeed({"quantify", data / "in-vivo/SVS_30.rda", data / "in-vivo/SVS_30.IMA", "mirrored.RAW",
           data / "challenge2016/dataset1.RAW", data / "challenge2016/dataset1_WS.txt", "--mhz", "123.22",
           "--bandwidth", "4000", "--te", "30", "--tr", "2000", "--out", "out"});
  const auto results = rows("out/results.csv");
  const std::map<std::string, std::string> twins{
      {"SVS_30_IMA", "SVS_30_rda"}, {"mirrored", "SVS_30_rda"}, {"dataset1_WS", "dataset1"}};
  CHECK(results.size() == 5 * 27);
  for (const Row& row : results) {
    if (!twins.contains(row.at("file"))) continue;
    INFO(row.at("file"), ", ", row.at("metabolite"));
    CHECK(std::stod(row.at("ratio_tcr")) ==
          Approx(number(results, twins.at(row.at("file")), row.at("metabolite"))).epsilon(0.01));
  }
}

TEST_CASE_FIXTURE(Workplace, "a Philips scan and its water need no options" * needs_data()) {
  const std::string stem = data_path("mrs/in-vivo/sub-01_ses-01_PRESS_raw-").string();
  succeed({"quantify", stem + "act_noID.SDAT", "--water", stem + "ref_noID.SDAT", "--out", "out"});
  const double creatine = number(rows("out/results.csv"), "sub-01_ses-01_PRESS_raw-act_noID", "tCr");
  CHECK((creatine > 4 && creatine < 12));
}

TEST_CASE_FIXTURE(WithSpectra, "quantify takes the user's basis and macromolecules, and needs no network") {
  succeed({"basis", "--te", "68", "--ideal-pulses", "--out", "mine.BASIS"});
  succeed({"simulate", "--te", "68", "--count", "1", "--prior", "healthy", "--snr", "60,70", "--out", "late"});
  mrs::write_raw(path() / "nulled.RAW", philips().scan({}, philips().macromolecules()));
  succeed({"quantify", "late", "--basis", "mine.BASIS", "--macromolecules", "nulled.RAW", "--out", "out"});
  const auto results = rows("out/results.csv");
  CHECK(results.size() == 17 + 4 + 2);
  const Row& naa = row_of(results, "sim0000", "NAA");
  CHECK(std::stod(naa.at("concentration")) == Approx(number(rows("late/truth.csv"), "sim0000", "NAA")).epsilon(0.2));
  CHECK(naa.at("basis") == "own");
  CHECK(naa.at("uncertainty_percent") == "");
  check_mentions(content("out/sim0000.html"), {"a supplied basis", "measured macromolecules"});
  CHECK(content("out/sim0000.html").find("Predicted") == std::string::npos);
  check_fails({"quantify", "in", "--basis", "mine.BASIS", "--out", "other"}, 1, {"the basis is for", "TE 68"});
  check_fails({"quantify", "late", "--macromolecules", "mine.BASIS", "--out", "other"}, 1, {"no whole macromolecule"});
}

}  // namespace mcdrop::test::quantify_command
