// Grids of voxels, from a NIfTI-MRS file to maps and their page.

#include <doctest/doctest.h>

#include "mcdrop/io/imaging/nifti.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::grids {

using mrs::Signal;

/// A grid of 4 × 3 × 2 voxels, whose NAA rises with the voxel's number. The last row of each slice is air.
struct WithGrid : Workplace {
  static constexpr Index voxels = 24, points = 1024, broken = 1, empty = 2, artefact = 3;
  static inline const std::vector<float> affine{-10, 0, 0, 15, 0, 12, 0, -20, 0, 0, 15, 5};

  static bool is_air(Index number) { return number % 12 >= 8; }
  static double naa_in(Index number) { return 6 + 0.4 * number; }

  static Signal spectrum_in(Index number) {
    Amounts amounts = grey_matter;
    amounts["NAA"] = naa_in(number);
    Signal others = philips().macromolecules();
    if (number == artefact) others += philips().line(2.75, 150, 15);
    mrs::Fid fid = philips().shifted(philips().scan(amounts, others), 0.004 * number, 0.3 * number);
    if (is_air(number)) fid.samples.setZero();
    Signal samples = with_noise(fid, 2, Random(number)).samples.head(points);
    if (number == broken) samples[100] = NAN;
    return number == empty ? Signal::Zero(points) : samples;
  }

  static Signal water_in(Index number) {
    mrs::Fid fid = philips().shifted(philips().water(), 0.004 * number, 0.3 * number);
    if (is_air(number)) fid.samples.setZero();
    return with_noise(fid, 2, Random(99).fork(number)).samples.head(points);
  }

  static NiftiMrsFile file_of(const Signal& samples, const std::vector<short>& dims) {
    NiftiMrsFile file{.signal = samples, .dims = dims, .sform = affine};
    file.json = replaced(file.json, "{", R"({"SequenceName": "PRESS",)");
    return file;
  }

  void write_grid(const std::string& name, const auto& signal_in) const {
    Eigen::MatrixXcd samples(voxels, points);
    for (Index number = 0; number < voxels; ++number) samples.row(number) = signal_in(number);
    write(name, file_of(samples.reshaped(), {4, 3, 2, points}).bytes());
  }

  WithGrid() {
    write_grid("in/a_mrsi.nii", spectrum_in);
    write_grid("in/a_mrsref.nii", water_in);
  }

  /// A map with its NaNs, which the reader of scans would turn to 0.
  std::vector<float> map(const std::string& key, const std::string& name = "a_mrsi") const {
    const auto file = imaging::open_nifti(path() / text("out/", name, ".maps/", key, ".nii.gz"));
    const Tensor<float> voxels = file.reader(0)(0, file.planes());
    return {voxels.values().begin(), voxels.values().end()};
  }

  /// An image that lies on the grid, with `zoom` times as many voxels along each axis.
  void write_image(const std::string& name, Index zoom, const auto& value_in, double moved_mm = 0) const {
    imaging::Scan image{Tensor<float>({2 * zoom, 1, 3 * zoom, 4 * zoom})};
    for (Index n = 0; n < image.voxels.shape().size(); ++n) {
      const Index i = n % (4 * zoom), j = n / (4 * zoom) % (3 * zoom), k = n / (12 * zoom * zoom);
      image.voxels.values()[n] = value_in(i / zoom + 4 * (j / zoom) + 12 * (k / zoom));
    }
    const Eigen::Vector3d edges(-10, 12, 15), first(15 + moved_mm, -20, 5);
    image.geometry.sform.code = NIFTI_XFORM_SCANNER_ANAT;
    image.geometry.sform.matrix.diagonal().head(3) = edges / zoom;
    image.geometry.sform.matrix.col(3).head(3) = first - edges / 2 + edges / zoom / 2;
    imaging::write_nifti(path() / name, image);
  }
};

TEST_CASE_FIXTURE(WithGrid, "a grid gives maps on its own affine, in which one bad voxel spoils no other") {
  const Outcome outcome = succeed({"quantify", "in", "--relaxation", "none", "--out", "out"});
  check_mentions(outcome.output, {"13 of 24 voxels", "a_mrsref.nii"});
  check_mentions(outcome.errors, {"In 1 voxel the fit failed. The first is (1, 0, 0)", "NaN", "a_mrsi: 100 %"});
  CHECK(list("out") == std::set<std::string>{"a_mrsi.html", "a_mrsi.maps", "index.html", "results.csv"});
  CHECK(!mentions("out", patient));
  const auto state = map("state"), naa = map("tNAA_concentration"), low = map("tNAA_low95"), high = map("tNAA_high95");
  for (Index n = 0; n < voxels; ++n) {
    CAPTURE(n);
    CHECK(state[n] == (is_air(n) || n == empty ? 0 : n == broken ? 3 : n == artefact ? 2 : 1));
    CHECK(std::isnan(naa[n]) == (state[n] != 1));
    if (state[n] != 1) continue;
    CHECK(naa[n] == Approx(naa_in(n) + grey_matter.at("NAAG")).epsilon(0.1));
    CHECK((low[n] < naa[n] && naa[n] < high[n]));
  }
  CHECK(map("tNAA_flag")[artefact] == 2);
  const imaging::Scan snr = imaging::read_nifti(path() / "out/a_mrsi.maps/snr.nii.gz");
  CHECK(snr.extents() == imaging::Extents{4, 3, 2, 1});
  for (int n = 0; n < 12; ++n) CHECK(snr.geometry.sform.matrix(n / 4, n % 4) == affine[n]);

  // A voxel on its own gives the same, and shares the folder.
  write("one/b_svs.nii", file_of(spectrum_in(17), {1, 1, 1, points}).bytes());
  write("one/b_mrsref.nii", file_of(water_in(17), {1, 1, 1, points}).bytes());
  succeed({"quantify", "one", "--out", "out"});
  const std::vector<Row> table = rows("out/results.csv");
  CHECK(table.size() == 27);
  for (const auto& [column, field] : mrs::mapped_columns)
    CHECK(map(text("Glx_", column))[17] == Approx(std::stod(row_of(table, "b_svs", "Glx").at(column))).epsilon(1e-4));
  check_mentions(content("out/index.html"), {"a_mrsi.html", "4 × 3 × 2", "b_svs.html"});
}

TEST_CASE_FIXTURE(WithGrid, "a voxel whose signal ends after a few samples fails, and spoils no other") {
  write_grid("short/a_mrsi.nii", [](Index n) {
    Signal samples = spectrum_in(5);
    if (n < 12) samples.tail(points - 1 - n).setZero();
    return samples;
  });
  write_image("all.nii", 1, [](Index) { return 1.0F; });
  succeed({"quantify", "short/a_mrsi.nii", "--mask", "all.nii", "--out", "out"});
  const std::vector<float> state = map("state");
  CHECK(state[0] == 3);
  for (Index n = 12; n < voxels; ++n) CHECK(state[n] == 1);
}

TEST_CASE_FIXTURE(WithGrid, "a grid is told from its water scan by most voxels of brain, and not by the strongest") {
  const auto unsuppressed = [](Index number) { return number >= 4 && number < 8; };
  write_grid("unnamed/a.nii", [&](Index n) { return unsuppressed(n) ? water_in(n) : spectrum_in(n); });
  // Here most of the grid is air, into which a little water leaks.
  write_grid("unnamed/b.nii",
             [](Index n) -> Signal { return n >= 12 && n < 20 ? water_in(n) : water_in(8) + 1e-3 * water_in(0); });
  succeed({"quantify", "unnamed/a.nii", "--water", "in/a_mrsref.nii", "--out", "out"});
  const std::vector<float> state = map("state", "a");
  for (Index n = 4; n < voxels; ++n) CHECK((state[n] == 1) == (!is_air(n) && !unsuppressed(n)));
  check_mentions(succeed({"quantify", "unnamed", "--out", "paired"}).output, {"a.html", "b.nii"});
  CHECK(!list("paired").contains("b.html"));
}

TEST_CASE_FIXTURE(WithGrid,
                  "a mask on any grid chooses the voxels, and tissue maps correct each by its own fractions") {
  const auto chosen = [](Index number) { return number == 5 || number == 9 || number == 18 ? 1.0F : 0.0F; };
  for (const Index zoom : {1, 3}) {
    write_image("mask.nii", zoom, chosen);
    succeed({"quantify", "in", "--mask", "mask.nii", "--out", "out"});
    const std::vector<float> state = map("state");
    for (Index n = 0; n < voxels; ++n) CHECK((state[n] > 0) == (chosen(n) > 0));
    CHECK(state[9] != 1);  // It is air.
  }
  const std::vector<float> plain = map("tCr_concentration");
  write_image("gm.nii", 2, [](Index number) { return number == 0 ? 1.0F : 0.0F; });
  write_image("wm.nii", 2, [](Index number) { return number == 0 ? 0.0F : number == 18 ? 0.5F : 1.0F; });
  write_image("csf.nii", 2, [](Index number) { return number == 18 ? 0.5F : 0.0F; });
  succeed({"quantify", "in", "--mask", "mask.nii", "--tissue-maps", "gm.nii,wm.nii,csf.nii", "--out", "out"});
  CHECK(map("csf")[18] == Approx(0.5));
  CHECK(map("tCr_concentration")[5] == Approx(plain[5] * 36080 / 35880).epsilon(1e-3));
  CHECK(map("tCr_concentration")[18] > 1.5 * plain[18]);
  succeed({"quantify", "in", "--mask", "mask.nii", "--out", "out"});
  CHECK(!list("out/a_mrsi.maps").contains("csf.nii.gz"));
}

TEST_CASE_FIXTURE(WithGrid, "what does not suit a grid is refused, and a user's own file among its maps is kept") {
  const auto check = [&](std::vector<std::string> arguments, std::initializer_list<std::string_view> words) {
    arguments.insert(arguments.begin(), {"quantify", "--out", "out"});
    check_fails(arguments, 1, words);
  };
  write("one.nii", file_of(water_in(0), {1, 1, 1, points}).bytes());
  write("two.nii", file_of(water_in(0).transpose().replicate(2, 1).reshaped(), {2, 1, 1, points}).bytes());
  check({"in/a_mrsi.nii", "--water", "one.nii"}, {"one.nii", "each of its voxels"});
  check({"in/a_mrsi.nii", "--water", "two.nii"}, {"4 × 3 × 2", "2 × 1 × 1"});
  write_image(
      "moved.nii", 1, [](Index) { return 1.0F; }, 25);
  check({"in", "--mask", "moved.nii"}, {"moved.nii", "lies elsewhere"});
  write("b.rda", replaced(rda_file(spectrum_in(0)), "[0]: 1", "[0]: 16"));
  check({"b.rda"}, {"multi-voxel", "spec2nii"});
  check({"b.rda", "--mask", "moved.nii"}, {"--mask needs a grid"});
  Random random(1);
  write("air.nii", file_of(random_signal(4 * points, random), {2, 2, 1, points}).bytes());
  check({"air.nii"}, {"no voxel shows metabolites"});
  write("out/a_mrsi.maps/state.nii.gz", "mine");
  check({"in"}, {"state.nii.gz", "--force"});
  CHECK(content("out/a_mrsi.maps/state.nii.gz") == "mine");
}

TEST_CASE_FIXTURE(WithGrid, "in a browser, a click on the map shows that voxel's fit" *
                                doctest::skip(!std::filesystem::exists("/usr/bin/chromium"))) {
  succeed({"quantify", "in", "--out", "out"});
  // The front is up, so the top row of the picture is j = 2.
  write("clicked.html", content("out/a_mrsi.html") + R"js(<script>
    function click(i, j, k) {
      byId("slice").value = k;
      byId("slice").dispatchEvent(new Event("input"));
      const box = byId("map").getBoundingClientRect();
      const [clientX, clientY] = [box.left + (box.width * (i + 0.5)) / 4, box.bottom - (box.height * (j + 0.5)) / 3];
      document.elementFromPoint(clientX, clientY).dispatchEvent(new MouseEvent("click", { clientX, clientY }));
      const row = [...document.querySelectorAll("#numbers tr")].find((tr) => tr.cells[0].textContent === "tNAA");
      const curves = byId("figure").hidden ? 0 : document.querySelectorAll("#fit path:not(.grid)").length;
      const alpha = byId("map").getContext("2d").getImageData(10 * i + 1, 10 * (2 - j) + 1, 1, 1).data[3];
      return `[${byId("voxel").textContent} curves=${curves} alpha=${alpha} tNAA=${row?.cells[1].textContent} ${byId("remark").textContent}]`;
    }
    document.body.textContent = [click(2, 1, 1), click(3, 0, 0), click(1, 0, 0), click(0, 2, 1)].join("");
  </script>)js");
  const Outcome browser = run_program(
      "/usr/bin/chromium", {"--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1400,1400",
                            "--user-data-dir=" + (path() / "profile").string(), "--dump-dom", path() / "clicked.html"});
  const std::string shown = browser.output.substr(browser.output.rfind("<body>"));
  check_mentions(shown, {"(3, 0, 0) curves=4 alpha=255 tNAA=undefined Misfit.",
                         "(1, 0, 0) curves=0 alpha=255 tNAA=undefined The fit failed",
                         "(0, 2, 1) curves=0 alpha=0 tNAA=undefined It was left out"});
  const std::string before = "(2, 1, 1) curves=4 alpha=255 tNAA=";
  REQUIRE(shown.find(before) != std::string::npos);
  CHECK(std::stod(shown.substr(shown.find(before) + before.size())) ==
        Approx(map("tNAA_concentration")[18]).epsilon(0.005));
}

}  // namespace mcdrop::test::grids
