// From a scanner's files to a paper: tissue, relaxation, the study's table and its page.

#include <doctest/doctest.h>

#include "mcdrop/io/imaging/nifti.hpp"
#include "mrs/study/images.hpp"
#include "support/approx.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::reporting {

/// One spectrum whose voxel has 7 of its 10 mm in the grey half of `tissue_map_file`.
struct WithVoxel : WithSpectra {
  WithVoxel() {
    const mrs::Fid fid = spectrum(), water = mrs::read_raw(path() / "in/water.H2O");
    write("scan/a.rda", placed_rda_file(fid.samples, -2, 0, 0, fid.mhz(), fid.bandwidth_hz()));
    write("scan/b.rda", placed_rda_file(water.samples, -2, 0, 0, fid.mhz(), fid.bandwidth_hz()));
    for (int tissue = 0; tissue < 3; ++tissue) write(text('c', tissue + 1, ".nii"), tissue_map_file(tissue));
  }

  double value(const std::string& out, const std::string& metabolite,
               const std::string& column = "concentration") const {
    return std::stod(row_of(rows(out + "/results.csv"), "a", metabolite).at(column));
  }
};

TEST_CASE_FIXTURE(WithVoxel, "tissue maps and relaxation give the worked example of the manual") {
  succeed({"quantify", "scan", "--relaxation", "none", "--out", "plain"});
  succeed({"quantify", "scan", "--tissue-maps", "c1.nii,c2.nii,c3.nii", "--out", "out"});
  const double grey = value("out", "NAA", "gm"), white = value("out", "NAA", "wm");
  CHECK(grey == Approx(0.63).epsilon(0.015));
  CHECK(value("out", "NAA", "csf") == Approx(0.1));

  // Gasparovic's own form has the compartments' shares of the water, and gives mmol per kg of the tissue's water.
  const Eigen::Array3d water = Eigen::Array3d(grey, white, 0.1) * Eigen::Array3d(43300, 36080, 53840),
                       share = water / water.sum();
  const double per_water = value("plain", "NAA") / (35880 * 0.7),
               naa_left = std::exp(-30 / 267.0) * (1 - std::exp(-2000 / 1410.0));
  const double molal =
      per_water * (share * Eigen::Array3d(0.59188, 0.62281, 0.38423)).sum() / (1 - share[2]) / naa_left * 55510;
  const double kg_per_litre = (water[0] + water[1]) / 55510 / 0.9;
  CHECK(value("out", "NAA") == Approx(molal * kg_per_litre).epsilon(1e-4));
  CHECK(value("out", "NAA", "metabolite_attenuation") == Approx(naa_left));
  CHECK(value("out", "tNAA") == Approx(value("out", "NAA") + value("out", "NAAG")));
  CHECK(value("out", "NAA", "ratio_tcr") == Approx(value("out", "NAA") / value("out", "tCr")));
  CHECK(value("out", "NAA", "high95") / value("out", "NAA") ==
        Approx(value("plain", "NAA", "high95") / value("plain", "NAA")));

  succeed({"quantify", "scan", "--tissue-maps", "c1.nii,c2.nii,c3.nii", "--relaxation", "none", "--out", "none"});
  CHECK(value("none", "NAA") == Approx(value("out", "NAA") * naa_left));
  CHECK(rows("none/results.csv").front().at("relaxation") == "none");
  CHECK(rows("out/results.csv").front().at("relaxation") == "literature");
  CHECK(std::ranges::count(imaging::read_nifti(path() / "out/a.voxel.nii.gz").voxels.values(), 1) == 10 * 20 * 30);
  check_mentions(content("out/a.html"), {"<h2>The voxel</h2>", "<polygon points=\"55,75 65,75 65,45 55,45 \""});
  check_mentions(content("out/index.html"),
                 {"at 3 T", "(Siemens Prisma) with PRESS", "TR 2000 ms", "64 averages", "10 × 20 × 30", "Gasparovic"});
  CHECK(!mentions("out", "Zebulon"));
}

TEST_CASE_FIXTURE(WithVoxel,
                  "a list gives maps, a scan to draw on and columns to keep, and the curves come as numbers") {
  write("t1.nii", image_file([](const Eigen::Vector3d& mm) { return mm.norm(); }));
  write("list.csv", text("Subject;name;spectrum;water;GM map;WM map;CSF map;T1;score;note\n7;", patient,
                         ";scan/a.rda;scan/b.rda;c1.nii;c2.nii;c3.nii;t1.nii;-1.5;=1+1\n"));
  succeed({"quantify", "list.csv", "--keep", "subject,score", "--keep", "note", "--curves", "--out", "out"});
  const Row row = rows("out/results.csv").front();
  CHECK(row.at("subject") == "7");
  CHECK(row.at("score") == "-1.5");
  CHECK(row.at("note") == "'=1+1");
  CHECK(row.at("voxel_ml") == "6");
  CHECK(std::stod(row.at("water_linewidth_hz")) == Approx(6).epsilon(0.02));
  CHECK(!mentions("out", "Zebulon"));
  for (Row point : rows("out/a.curves.csv")) {
    const auto take = [&](const char* name) { return std::stod(point.extract(name).mapped()); };
    const double fit = take("fit");
    CHECK(std::abs(take("spectrum") - fit - take("residual")) < 1e-3);
    point.erase("ppm");
    double sum = 0;
    for (const auto& [name, height] : point) sum += std::stod(height);
    CHECK(std::abs(sum - fit) < 1e-3);
  }

  check_fails({"quantify", "list.csv", "--keep", "age", "--out", "bad"}, 1, {"column named age"});
  check_fails({"quantify", "list.csv", "--keep", "water", "--out", "bad"}, 1, {"has a column water already"});
  check_fails({"quantify", "in/sim0000.RAW", "--water", "in/water.H2O", "--tissue-maps", "c1.nii,c2.nii,c3.nii",
               "--out", "bad"},
              1, {"does not say where the voxel lies"});
}

TEST_CASE_FIXTURE(WithSpectra, "the manual's commands take a BIDS folder to a comparison of groups") {
  const mrs::Fid fid = spectrum(), water = mrs::read_raw(path() / "in/water.H2O");
  const std::string t1 = image_file([](const auto&) { return 1; });
  std::string participants = "participant_id\tgroup\tage\tname\n";
  for (int i = 1; i <= 6; ++i) {  // The patients have a fifth less of everything.
    const std::string subject = text("sub-0", i), derived = text("bids/derivatives/fast/", subject, '/', subject);
    participants += text(subject, i <= 3 ? "\tcontrol\t" : "\tpatient\t", 30 + i, '\t', patient, '\n');
    NiftiMrsFile file{.signal = fid.samples * (i <= 3 ? 1 : 0.8) * (1 + 0.01 * (i % 3 - 1)),
                      .dwell = static_cast<float>(1 / fid.bandwidth_hz()),
                      .sform = {20, 0, 0, static_cast<float>(i % 3), 0, 20, 0, static_cast<float>(i), 0, 0, 20, 0}};
    write(text("bids/", subject, "/mrs/", subject, "_svs.nii.gz"), file.bytes());
    file.signal = water.samples;
    write(text("bids/", subject, "/mrs/", subject, "_mrsref.nii.gz"), file.bytes());
    write(text("bids/", subject, "/anat/", subject, "_T1w.nii.gz"), t1);
    for (int tissue = 0; tissue < 3; ++tissue)
      write(text(derived, "_pve_", (tissue + 1) % 3, ".nii.gz"), tissue_map_file(tissue));
  }
  write("bids/participants.tsv", participants);
  write("bids/svs.json", R"({"PulseSequenceType": "PRESS"})");

  const std::string manual = read_file(std::filesystem::path(MCDROP_TESTS) / "../docs/mrs/study.md");
  std::string script =
      text("set -e; cd ", path(), "; PATH=", std::filesystem::path(MCDROP_MRS).parent_path(), ":$PATH\n");
  for (auto at = manual.find("```sh\n"); at != std::string::npos; at = manual.find("```sh\n", at + 1)) {
    script += manual.substr(at + 6, manual.find("```", at + 6) - at - 6);
  }
  const Outcome outcome = run_program("bash", {"-c", script});
  INFO(outcome.errors, outcome.output);
  REQUIRE(outcome.status == 0);
  check_mentions(outcome.output, {"tNAA: control ", "(n = 3)", "difference -20 %"});
  const Row row = row_of(rows("results/results.csv"), "sub-05_svs", "tNAA");
  CHECK(row.at("subject") == "sub-05");
  CHECK(row.at("age") == "35");
  CHECK(!mentions("results", "Zebulon"));
  succeed({"quantify", "bids", "--no-water", "--keep", "group", "--out", "ratios/results"});
  const Outcome ratios =
      run_program("bash", {"-c", text("cd ", path() / "ratios", ";", script.substr(script.find("python3")))});
  CHECK(ratios.status == 0);
  check_mentions(ratios.output, {"/tCr (n = 3)", "Glx: control"});
  check_fails({"quantify", "bids", "--t1", "bids/sub-01/anat/sub-01_T1w.nii.gz", "--out", "bad"}, 1,
              {"cannot serve both"});
}

}  // namespace mcdrop::test::reporting
