// mcdrop-mri on folders as they come from scanners and archives.

#include "mri/writers.hpp"
#include "support/approx.hpp"
#include "tools/mri/study.hpp"

namespace mcdrop::mri::test {
namespace {

/// One folder with a localiser, two echoes with a phase image, a plain series, an index and stray files.
struct ScannerExport : Study {
  std::string folder = scratch / "visit";

  ScannerExport() {
    const auto slice = DicomFixture::slice;
    int n = 0;
    for (const DicomFixture& file :
         {slice(1, 3), slice(0, 1).with(0x0008'103E, "LOlocalizer"), slice(0, 2), slice(0, 2).with(0x0018'0081, "DS20"),
          slice(0, 2).with(0x0008'0008, "CSORIGINAL\\PRIMARY\\P"), slice(0, 3).with(0x0008'103E, "LOt2")}) {
      scratch.write(text("visit/", n++), file.with(0x0010'0020, "LO7").bytes());
    }
    scratch.write("visit/DICOMDIR", DicomFixture{{{0x0002'0002, "UI1.2.840.10008.1.3.10"},
                                                  {0x0002'0010, "UI1.2.840.10008.1.2.1"},
                                                  {0x0004'1130, "CSSET"}}}
                                        .bytes());
    scratch.write("visit/README", "Exported for research");
  }
};

}  // namespace

TEST_CASE_FIXTURE(ScannerExport,
                  "each series and echo is mapped under its own name, and the rest passed over with a word") {
  const Outcome outcome = map({folder + "/"});
  CHECK_MESSAGE(outcome.status == 0, outcome.errors);
  CHECK(results() == results_of({"visit_2_e1", "visit_2_e2", "visit_3"}));
  for (const char* word : {"passed over: localiser", "passed over: phase", "DICOMDIR: passed over"}) {
    CHECK_MESSAGE(contains(outcome.errors, word), outcome.errors);
  }
  CHECK(clib_read(out + "/visit_3_sd.nii.gz")->nz == 2);
}

TEST_CASE_FIXTURE(ScannerExport, "--list needs no model, and --series chooses by number or name") {
  const Outcome list = run_program(MCDROP_MRI, {"map", folder, "--list"});
  CHECK(list.status == 0);
  CHECK_MESSAGE(contains(list.output, "\nvisit_3\t3\t6x4x2\tmagnitude\t"), list.output);
  CHECK(run_program(MCDROP_MRI, {"map", folder}).status == 2);
  CHECK(map({"--series", "3,visit_2_phase", folder}).status == 0);
  CHECK(results() == results_of({"visit_3", "visit_2_phase"}));
  check_fails(map({folder, "--series", "9"}), 1, "no such DICOM series");
  check_fails(map({folder + "/1"}), 1, "no scan among the inputs");
}

TEST_CASE_FIXTURE(Study, "a bad file of each format gets one line that names it, and no library prints its own") {
  const std::string nifti = read_file(add("whole.nii", 1)), dicom = DicomFixture::slice(1).bytes();
  const Words bad{scratch.write("in/empty.nii"), scratch.write("in/type.nii", std::string(nifti).replace(70, 2, "??")),
                  scratch.write("in/empty.h5"),  scratch.write("in/empty.npy"),
                  scratch.write("in/empty.dcm"), scratch.write("in/cut", dicom.substr(0, 201))};
  const Outcome outcome = map({scratch / "in", "--quiet"});
  for (const std::string& file : bad) check_fails(outcome, 1, "error: " + file + ": ");
  CHECK_MESSAGE(std::ranges::count(outcome.errors, '\n') == std::ssize(bad) + 1, outcome.errors);
  CHECK(results() == results_of({"a"}));
}

TEST_CASE_FIXTURE(Study, "a name planted in a DICOM, fastMRI or NumPy file reaches no result, and no message") {
  const std::string name = "JaneDoe";
  DicomFixture dicom = DicomFixture::slice(1).with(0x0010'0010, "PN" + name);
  for (const DicomTag tag : {0x0008'0080, 0x0008'103E, 0x0010'0020, 0x0018'1030, 0x0020'4000})
    dicom = dicom.with(tag, "LO" + name);
  scratch.write("in/dicom/1", dicom.bytes());
  scratch.write("in/dicom/2", dicom.with(0x0020'0011, "IS2").bytes());
  FastMriFixture{.patient = name}.write(scratch / "in/a.h5", phantom(9, 9, 2));
  scratch.write("in/a.npy", npy_file(phantom(9, 9, 2)) + name);
  const Outcome trained = train({scratch / "in", "--out", out + "/own.safetensors"});
  const Outcome mapped = map({scratch / "in", "--model", out + "/own.safetensors"});
  REQUIRE(trained.status + mapped.status == 0);
  CHECK(std::ranges::includes(results(), results_of({"a", "a_h5", "a_npy", "dicom_1", "dicom_2"})));
  CHECK_FALSE(contains(trained.output + trained.errors + mapped.output + mapped.errors, name));
  for (const auto& file : std::filesystem::recursive_directory_iterator(out)) {
    if (file.is_directory()) continue;
    const std::string content = ByteFile::start_of(file, 1 << 30);
    CHECK_MESSAGE(!(contains(content, name) || contains(content, scratch.path().filename())), file.path());
  }
  for (const char* unoriented : {"/a_h5_sd.nii.gz", "/a_npy_mean.nii.gz"}) {
    const ClibImage image = clib_read(out + unoriented);
    CHECK(image->qform_code + image->sform_code == 0);
  }
}

TEST_CASE_FIXTURE(ScannerExport, "another series of the same name replaces no result, and namesakes keep their names") {
  const auto series = [&](const char* file, int k, const char* uid) {
    return scratch.write(text("export/", file),
                         DicomFixture::slice(k).with(0x0020'000E, uid).with(0x0008'103E, "LOT2, ax").bytes());
  };
  series("a", 1, "UI1.5");
  REQUIRE(map({scratch / "export", "--series", "T2, ax"}).status == 0);
  series("a", 2, "UI1.6");
  check_fails(map({scratch / "export"}), 1, "another input named export");
  series("b", 3, "UI1.7");
  REQUIRE(map({scratch / "export"}).status == 0);
  const Names before = results();
  series("c", 4, "UI1.1");
  CHECK(map({scratch / "export"}).status == 0);
  CHECK(results().size() == before.size() + 4);
}

TEST_CASE_FIXTURE(Study, "links are followed but not in circles, and what is no scan is passed over with a word") {
  add("elsewhere/b.nii", 1);
  create_directory_symlink(scratch / "elsewhere", scratch / "in/linked");
  create_directory_symlink(scratch.path(), scratch / "in/up");
  create_symlink(scratch / "in/loop", scratch / "in/loop");
  add("unwanted.nii", 2);
  const Words strays{FastMriFixture{.image = "transform"}.write(scratch / "in/xfm.h5", phantom(9, 9, 1)),
                     scratch.write("in/motion.npy", npy_file(phantom(6, 200, 1))), scratch.write("in/IM0011"),
                     scratch.write("in/lone.img", "?")};
  const Outcome outcome = map({scratch / "in"});
  for (const std::string& stray : strays) check_fails(outcome, 0, stray + ": passed over");
  CHECK(results() == results_of({"a", "b"}));
  check_fails(map({strays[0]}), 1, "not a fastMRI file");
  clib_write(clib_ramp<std::int16_t>(DT_INT16), scratch / "pair.hdr");
  CHECK(map({scratch / "pair.hdr", scratch / "pair.img"}).status == 0);
}

TEST_CASE_FIXTURE(Study, "the index follows a scan that is mapped again alone, and lists a renamed one once") {
  const std::string other = add("in/b.nii", 1);
  const auto index = [&](const Words& arguments) {
    REQUIRE(map(arguments).status == 0);
    return read_file(out + "/index.csv");
  };
  const std::string first = index({scratch / "in"});
  add("in/b.nii", 2);
  CHECK(index({other}) != first);
  add("in/more/b.nii", 3);
  add("in/more/a.nii", 4);
  CHECK(std::ranges::count(index({scratch / "in"}), '\n') == 1 + 4);
  CHECK(std::ranges::count(index({scan, "--seed", "1"}), '\n') == 1 + 3);
}

TEST_CASE_FIXTURE(ScannerExport,
                  "a mask is that of the scan's own folder, and one without orientation is not guessed at") {
  write_nifti(scratch.write("masks/out/a_mask.nii"), phantom(20, 18, 4));
  check_fails(map({scan, "--mask", scratch / "masks"}), 1, "holds no mask");
  write_nifti(scratch.write("masks/in/a_mask.nii"), phantom(20, 18, 4));
  CHECK(map({scan, "--mask", scratch / "masks"}).status == 0);
  check_fails(map({folder, "--series", "3", "--mask", scratch.write("m.npy", npy_file(phantom(6, 4, 2)))}), 1,
              "no orientation");
}

TEST_CASE_FIXTURE(Study, "train stops if --validation gives no scan, and warns of a leak into the validation") {
  const Outcome typo = train({scan, add("in/b.nii", 1), "--validation", scratch / "absent"});
  check_fails(typo, 1, "--validation gives no scan");
  CHECK_FALSE(contains(typo.output, "epoch"));
  check_fails(train({scan, "--validation", add("copy.nii", 0)}), 0, "a copy of it");
  check_fails(train({add("sub-1/anat/t1.nii", 1), "--validation", add("sub-1/anat/t2.nii", 2)}), 0, "its patient");
}

TEST_CASE_FIXTURE(Study, "--axis maps other slices, and the maps still lie on the input") {
  Scan turned = phantom(20, 18, 4);
  turned.geometry.sform = {1, Eigen::Vector4d(1, 2, 3, 1).asDiagonal()};
  write_nifti(scan, turned);
  write_nifti(scratch / "side.nii", restore_axes(0, turned));
  REQUIRE(map({scan, "--slices", "1:3"}).status == 0);
  REQUIRE(map({scratch / "side.nii", "--axis", "0", "--slices", "1:3"}).status == 0);
  const ClibImage straight = clib_read(out + "/a_1-3_sd.nii.gz"), side = clib_read(out + "/side_1-3_sd.nii.gz");
  REQUIRE(std::array{side->nx, side->ny, side->nz} == std::array<std::int64_t, 3>{2, 20, 18});
  CHECK(clib_voxels(side)[1 + 2 * (7 + 20 * 5)] == clib_voxels(straight)[7 + 20 * (5 + 18 * 1)]);
  CHECK(matrix_of(side->sto_xyz) * Eigen::Vector4d(1, 7, 5, 1) == Eigen::Vector4d(7, 10, 6, 1));
  CHECK(read_file(out + "/side_1-3.csv") == read_file(out + "/a_1-3.csv"));
}

TEST_CASE_FIXTURE(Study, "--mask decides the tissue, as a file or as a folder of masks") {
  Scan mask = blank_like(phantom(20, 18, 4));
  std::ranges::fill(mask.plane(0).first(37), 2);
  write_nifti(scratch / "in/a_mask.nii", mask);
  for (const std::string argument : {scratch / "in/a_mask.nii", scratch / "in"}) {
    REQUIRE(map({scratch / "in", "--mask", argument, "--force"}).status == 0);
    CHECK(results() == results_of({"a"}));
    CHECK(contains(read_file(out + "/a.csv"), ",37,"));
  }
  write_nifti(scratch / "small.nii", phantom(5, 5, 4));
  check_fails(map({scan, "--mask", scratch / "small.nii"}), 1, "does not lie on the scan");
}

TEST_CASE_FIXTURE(Study, "a scan is mapped again only if its content, the model, a setting or a result has changed") {
  add("in/b.nii", 1);
  const auto skipped = [&](Words arguments) {
    arguments.push_back(scratch / "in");
    const Outcome outcome = map(arguments);
    CHECK_MESSAGE(outcome.status == 0, outcome.errors);
    return text(contains(outcome.output, "Skipped " + out + "/a.") ? "a" : "",
                contains(outcome.output, "Skipped " + out + "/b.") ? "b" : "");
  };
  CHECK(skipped({}).empty());
  const std::string index = read_file(out + "/index.csv");
  CHECK(skipped({}) == "ab");
  CHECK(read_file(out + "/index.csv") == index);
  add("in/b.nii", 2);
  CHECK(skipped({}) == "a");
  remove(scratch / "out/a.csv");
  CHECK(skipped({}) == "b");
  CHECK(skipped({"--force"}).empty());
  save_model(model, small_model(1));
  CHECK(skipped({}).empty());
  CHECK(skipped({"--seed", "1"}).empty());
}

TEST_CASE_FIXTURE(Study,
                  "the index is sorted, does not depend on gain, keeps names as text, and spares the user's own") {
  Scan brighter = read_nifti(scan);
  for (float& value : brighter.voxels.values()) value *= 1024;
  write_nifti(scratch / "in/=<script>,\"b\".nii", brighter);
  add("in/c.nii", 5);
  scratch.write("out/index.html", "mine");
  REQUIRE(map({scratch / "in"}).status == 0);
  CHECK(read_file(out + "/index.html") == "mine");
  CHECK(contains(read_file(out + "/index-2.html"), "href=\"%3D%3Cscript%3E%2C%22b%22.html\""));
  CHECK_FALSE(contains(read_file(out + "/index-2.html"), "=<script>"));

  const std::string table = read_file(out + "/index-2.csv");
  std::map<std::size_t, double> by_position;
  std::vector<double> sd;
  for (const std::string start : {"\na,", "\n\"'=<script>,\"\"b\"\"\",", "\nc,"}) {
    const std::size_t at = table.find(start);
    REQUIRE(at != std::string::npos);
    std::istringstream row(table.substr(at + start.size()));
    (row >> by_position[at]).ignore() >> sd.emplace_back();
  }
  CHECK(std::ranges::is_sorted(by_position, std::greater{}, [](const auto& entry) { return entry.second; }));
  CHECK(sd[0] == Approx(sd[1]));
  CHECK(sd[0] != Approx(sd[2]));
}

TEST_CASE_FIXTURE(Study, "train holds out whole patients, and when it streams names damage in the first epoch") {
  for (const int n : {0, 1, 2, 3}) {
    FastMriFixture{.patient = text(n % 2)}.write(scratch.write(text("knees/", n, ".h5")), phantom(20, 18, 2, n));
  }
  CHECK(contains(train({scratch / "knees", "--out", out + "/1.safetensors"}).output, "2 to train on, 2 held out"));

  std::string packed = read_file(scan);
  packed[packed.size() / 2] ^= 1;
  scratch.write("in/a.nii.gz", packed);
  const Outcome outcome =
      train({scratch / "knees", scan, "--memory", "0", "--epochs", "1", "--out", out + "/2.safetensors"});
  CHECK(contains(outcome.output, "read as they are needed"));
  check_fails(outcome, 1, scan + ": ");
  CHECK(load_model(out + "/2.safetensors").training->settings.epochs == 1);
}

}  // namespace mcdrop::mri::test
