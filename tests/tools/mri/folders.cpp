// mcdrop-mri as a job array runs it, and on folders that it did not make.

#include <future>

#include "mcdrop/io/csv.hpp"
#include "mcdrop/io/hash.hpp"
#include "mri/writers.hpp"
#include "tools/mri/study.hpp"

namespace mcdrop::mri::test {

TEST_CASE_FIXTURE(Study, "runs at the same time lose no subject, and end with one index of all") {
  std::vector<std::future<Outcome>> runs;
  for (const char* name : {"b.nii", "c.nii", "sub-01/t1.nii", "sub-02/t1.nii"}) {
    runs.push_back(std::async(std::launch::async, [this, file = add(name, runs.size())] { return map({file}); }));
  }
  int failures = 0;
  for (auto& run : runs) failures += run.get().status;
  CHECK(failures == 1);
  CHECK(results() == results_of({"b", "c", "t1"}));
  CHECK(std::ranges::count(read_file(out + "/index.csv"), '\n') == 1 + 3);
}

TEST_CASE_FIXTURE(Study, "a scan that is renamed has one row, and one that now fails has none") {
  add("in/b.nii", 1);
  add("in/c.nii", 2);
  REQUIRE(map({scratch / "in"}).status == 0);
  rename(scratch / "in/b.nii", scratch / "in/d.nii");
  scratch.write("in/c.nii");
  check_fails(map({scratch / "in"}), 1, "c.nii: the file is empty");
  const std::string index = read_file(out + "/index.csv");
  CHECK((std::ranges::count(index, '\n') == 1 + 2 && contains(index, "\na,") && contains(index, "\nd,")));
  CHECK(contains(read_file(out + "/index.html"), "last run failed: c."));
}

TEST_CASE_FIXTURE(Study, "a folder of version 0.2.0 keeps its rows when scans are added") {
  const std::string settings = text("0.2.0 model ", checksum(read_file(model)),
                                    " passes 4 dropout 0.5 orthogonal seed 0 bins 32 slices  axis 2 mask 0 tf32 0");
  for (const std::string& file : results_of({"old"})) scratch.write("out/" + file, "1");
  scratch.write("out/.mcdrop/old.json",
                text(R"({"content":"1f 2e 2 ","extents":[20,18,4,1],"fit":"","input":"3d","settings":")", settings,
                     R"(","sizes":[1,1,1,1],"summary":{"entropy_image":2.5,"entropy_sd":3.5,"mutual_information":1.5,)",
                     R"("tissue_mean_sd_z":0.25,"tissue_mutual_information":0.75,"tissue_voxels":9},"thumbnail":""})"));
  scratch.write("out/.mcdrop/index", settings + "\n<p>4 passes</p>");
  scratch.write("out/index.html", "<title>The scans at a glance</title>");
  REQUIRE(map({scan}).status == 0);
  CHECK(contains(read_file(out + "/index.csv"), "\nold,1.5,0.25,0.75,2.5,3.5,9,20,18,4,1,,,,,fp32,\n"));
  check_fails(map({add("old.nii", 5)}), 1, "another input named old");
}

TEST_CASE_FIXTURE(Study, "the index of an ensemble's maps marks a blank slice and a noisy scan") {
  REQUIRE(train({scan, "--members", "2"}).status == 0);
  for (const int n : {1, 2, 3}) add(text("in/", n, ".nii"), n);
  Scan blank = phantom(20, 18, 4, 4), noisy = phantom(20, 18, 4, 5);
  std::ranges::fill(blank.plane(2), 0);
  for (float& value : noisy.voxels.values()) value *= value < 20 ? 3 : 1;
  write_nifti(scratch / "in/blank.nii", blank);
  write_nifti(scratch / "in/noisy.nii", noisy);
  check_fails(map({scratch / "in", "--passes", "3"}), 1, "at least 2 for each");
  REQUIRE(map({scratch / "in"}).status == 0);
  const std::string index = read_file(out + "/index.csv");
  std::map<std::string, std::string> marked;
  CsvReader reader(index);
  while (const auto row = reader.next()) {
    if (!row->fields.back().empty()) marked[row->fields[0]] = row->fields.back();
  }
  CHECK(marked == decltype(marked){{"file", "outlier"}, {"blank", "constant_slices"}, {"noisy", "background"}});
  CHECK(contains(read_file(out + "/index.html"), "ensemble of 2 networks"));
}

TEST_CASE_FIXTURE(Study, "scans of other formats are named with a converter, and a blank file is an error") {
  scratch.write("in/b.mgz", "?");
  scratch.write("in/c.NRRD", "?");
  const Outcome outcome = map({scratch / "in", "--quiet"});
  check_fails(outcome, 0, "b.mgz: passed over: FreeSurfer's MGH is not read; convert it");
  check_fails(outcome, 0, "c.NRRD: passed over: NRRD");
  check_fails(map({scratch / "in/b.mgz"}), 1, "mri_convert");
  scratch.write("in/IM0007", std::string(3000, '\0'));
  check_fails(map({scratch / "in"}), 1, "IM0007: the file holds nothing but zeros");
}

TEST_CASE_FIXTURE(Study, "a patient's name in Siemens' names for files and folders reaches no result") {
  const std::string name = "DOE_JANE.MR.HEAD.0004.0001.2020.01.02.10.11.12.13.";
  const Words inputs{scratch.write(name + "771.IMA", DicomFixture::slice(1).bytes()), add(name + "772.nii", 1),
                     add(name + "773/t1.nii", 2), add("other/t1.nii", 3)};
  REQUIRE(map(inputs).status == 0);
  CHECK(results() == results_of({"MR_0004_771", "MR_0004_772", "MR_0004_773_t1", "other_t1"}));
  for (const auto& file : std::filesystem::recursive_directory_iterator(out)) {
    if (!file.is_directory()) CHECK_FALSE(contains(read_file(file), "DOE_JANE"));
  }
}

TEST_CASE_FIXTURE(Study, "closed standard streams harm no reader") {
  const std::string knee = FastMriFixture{}.write(scratch / "knee.h5", phantom(9, 9, 2));
  CHECK(run_program("/bin/sh", {"-c", R"("$0" "$@" <&- >&- 2>&-)", MCDROP_MRI, "map", knee, "--model", model, "--out",
                                out, "--passes", "2"})
            .status == 0);
  CHECK(results() == results_of({"knee"}));
}

TEST_CASE_FIXTURE(Study, "the page of a long series shows some volumes, and the table has all") {
  Scan series = phantom(8, 8, 2100);
  series.volumes = 2100;
  write_nifti(scan, series);
  REQUIRE(map({scan, "--passes", "2"}).status == 0);
  CHECK(contains(read_file(out + "/a.html"), R"("volumes":[0,3,6,)"));
  CHECK(std::ranges::count(read_file(out + "/a.csv"), '\n') == 1 + 2100);
}

}  // namespace mcdrop::mri::test
