// mcdrop-mri as its users run it.

#include <sstream>
#include <string>

#include "support/approx.hpp"
#include "support/data.hpp"
#include "tools/mri/study.hpp"

namespace mcdrop::mri::test {

TEST_CASE("the tool has help with an example, and a version") {
  CHECK(contains(run_program(MCDROP_MRI, {"--version"}).output, "mcdrop-mri " MCDROP_VERSION));
  const Outcome help = run_program(MCDROP_MRI, {"map", "--help"});
  CHECK(help.status == 0);
  CHECK(contains(help.output, "Example:\n  mcdrop-mri map"));
  CHECK(run_program(MCDROP_MRI, {}).status == 2);
}

TEST_CASE_FIXTURE(Study, "map writes what the library computes, under the names of the slices") {
  const Outcome outcome = map({scan, "--slices", "1:3", "--seed", "7", "--bins", "8", "--dropout", "0.25", "--quiet"});
  REQUIRE_MESSAGE(outcome.status == 0, outcome.errors);
  CHECK(outcome.output.empty());
  REQUIRE(results() == results_of({"a_1-3"}));

  const Maps maps = map_scan(load_model(model), read_nifti(scan),
                             {{.passes = 4, .dropout = 0.25, .seed = 7, .threads = 1}, SliceRange{1, 3}, 8});
  CHECK(largest_difference(clib_voxels(clib_read(out + "/a_1-3_sd.nii.gz")), maps.sd.voxels.values()) < 1e-3);
  CHECK(largest_difference(clib_voxels(clib_read(out + "/a_1-3_mean.nii.gz")), maps.mean.voxels.values()) < 1e-3);

  const std::string table = read_file(out + "/a_1-3.csv");
  CHECK(table.starts_with("slice,entropy_image,entropy_sd,mutual_information,"));
  CHECK(std::ranges::count(table, '\n') == 3);
  std::istringstream row(table.substr(table.find("\n2,") + 2));
  const Information bits = maps.figures[1].whole.information;
  for (const double expected : {bits.entropy_x, bits.entropy_y, bits.mutual}) {
    double value = 0;
    row.ignore() >> value;
    CHECK(value == Approx(expected));
  }
  CHECK(contains(read_file(out + "/a_1-3.html"), "no record of how they were trained"));
}

TEST_CASE_FIXTURE(Study, "masks are orthogonal unless the user asks for independent ones, and the page says which") {
  const auto mapped = [&](const Words& arguments, Masks masks, const char* words) {
    REQUIRE(map(arguments).status == 0);
    const Maps maps =
        map_scan(load_model(model), read_nifti(scan), {{.passes = 4, .dropout = 0.5, .masks = masks, .threads = 1}});
    CHECK(largest_difference(clib_voxels(clib_read(out + "/a_sd.nii.gz")), maps.sd.voxels.values()) < 1e-3);
    CHECK(contains(read_file(out + "/a.html"), words));
  };
  mapped({scan}, Masks::orthogonal, "with orthogonal masks");
  mapped({scan, "--masks", "independent"}, Masks::independent, "with independent masks");
  check_fails(map({scan, "--masks", "other"}), 2, "--masks");
}

TEST_CASE_FIXTURE(Study, "train says when there is no validation, and its record reaches the page") {
  const Outcome alone = train({scan});
  CHECK(alone.status == 0);
  CHECK(contains(alone.errors, "no validation"));

  const std::string second = add("in/second.nii", 1);
  CHECK(contains(train({scratch / "in"}).output, "(held out): relative error"));
  CHECK(contains(train({scratch / "in", "--validation", second}).output, "second (held out)"));
  CHECK_FALSE(contains(read_file(model), "second"));

  CHECK(contains(map({scan, "--check-fit"}).output, "a: relative error"));
  const std::string page = read_file(out + "/a.html");
  CHECK(contains(page, "2 epochs at dropout 0.1 on 4 slices of 1 scan"));
  CHECK_FALSE(contains(page, "no record"));
}

TEST_CASE_FIXTURE(Study, "the same seed trains the same model") {
  const auto trained = [&](const char* seed) {
    REQUIRE(train({scan, "--seed", seed}).status == 0);
    return read_file(model);
  };
  const std::string first = trained("1");
  CHECK(trained("1") == first);
  CHECK(trained("2") != first);
}

TEST_CASE_FIXTURE(Study, "OpenMP's limits change neither a training nor a map") {
  const auto under = [&](const char* setting) {
    REQUIRE(run_program("env", {setting, MCDROP_MRI, "train", scan, "--out", model, "--force", "--epochs", "2",
                                "--channels", "8", "--depth", "2", "--threads", "2"})
                .status == 0);
    REQUIRE(run_program("env", {setting, MCDROP_MRI, "map", scan, "--model", model, "--out", out, "--force", "--passes",
                                "4", "--threads", "2", "--precision", "fp32"})
                .status == 0);
    return read_nifti(out + "/a_sd.nii.gz").voxels;
  };
  const Tensor<float> free = under("OMP_DYNAMIC=false");
  for (const char* setting : {"OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true"}) {
    CHECK(largest_difference(under(setting).values(), free.values()) < 0.01 * std::ranges::max(free.values()));
  }
}

TEST_CASE_FIXTURE(Study, "--precision fp32 maps a scan again, and the page says how its passes ran") {
  REQUIRE(map({scan}).status == 0);
  CHECK_FALSE(contains(map({scan, "--precision", "fp32"}).output, "Skipped"));
  CHECK(contains(read_file(out + "/a.html"), "The passes ran in fp32."));
  check_fails(map({scan, "--precision", "int4"}), 2, "--precision");
}

TEST_CASE_FIXTURE(Study, "train refuses before it trains, and a training that fails keeps the old model") {
  const std::string before = read_file(model), other = add("b.nii", 1);
  const auto refused = [&](const Words& arguments, const std::string& message) {
    const Outcome outcome = train(arguments);
    check_fails(outcome, 1, message);
    CHECK_FALSE(contains(outcome.output, "epoch"));
  };
  refused({scan, "--dropout", "1"}, "dropout");
  refused({scan, "--depth", "40"}, "depth");
  refused({scan, "--out", scan}, "would replace an input");
  refused({scan, "--out", other}, "not named as a model");
  refused({scan, "--out", other + "/model.safetensors"}, "cannot write");
  refused({scan, "--out", scratch.path()}, "it is a folder");
  refused({scratch / "absent.nii"}, "absent.nii");
  CHECK(train({scan, "--learning-rate", "1e30"}).status == 1);
  CHECK(read_file(model) == before);
}

TEST_CASE_FIXTURE(Study, "map refuses bad settings and models, and writes nothing") {
  check_fails(map({scan, "--passes", "1"}), 1, "at least 2 passes");
  check_fails(map({scan, "--dropout", "1"}), 1, "[0, 1)");
  check_fails(map({scan, "--tf32"}), 1, "--device cuda");
  check_fails(map({scan, "--slices", "3:9"}), 1, scan + ": expected slices within 0:4");
  check_fails(map({scan, "--slices", "3:3"}), 2, "--slices");
  check_fails(map({scan, "--threads", "0"}), 2, "--threads");
  check_fails(map({scan, "--model", scan}), 1, scan + ": not a safetensors file");
  CHECK_FALSE(std::filesystem::exists(out));
}

TEST_CASE_FIXTURE(Study, "one bad input among many is reported, and the rest are done") {
  add("in/z.nii", 1);
  const std::string cut = scratch.write("in/cut.nii.gz", read_file(scan).substr(0, 2000));
  check_fails(map({scratch / "in"}), 1, cut);
  CHECK(results() == results_of({"a", "z"}));
}

TEST_CASE_FIXTURE(Study, "a folder's own results are passed over, and a user's scan of such a name is not") {
  add("in/bold_mean.nii.gz", 1);
  for (int run = 0; run < 2; ++run) CHECK(map({scratch / "in", "--out", scratch / "in"}).status == 0);
  Names expected = results_of({"a", "bold_mean"});
  expected.insert({"a.nii.gz", "bold_mean.nii.gz", ".mcdrop", "index.csv", "index.html"});
  CHECK(scratch.list("in") == expected);
}

TEST_CASE_FIXTURE(Study, "no result replaces an input or another scan's result") {
  const std::string lookalike = add("in/a_sd.nii.gz", 1), before = read_file(lookalike);
  check_fails(map({scan, lookalike, "--out", scratch / "in", "--force"}), 1, "would replace an input");
  check_fails(map({scan, "--out", scratch / "in"}), 1, "not a result of this input");
  CHECK(read_file(lookalike) == before);

  const std::string namesake = add("other/a.nii", 2);
  CHECK(map({scan}).status == 0);
  check_fails(map({namesake}), 1, "another input named a");
  CHECK(map({namesake, "--force"}).status == 0);
  CHECK(map({scan, namesake}).status == 0);
  CHECK(results() == results_of({"a", "in_a", "other_a"}));
}

TEST_CASE_FIXTURE(Study, "a user's own table of the scan's name is left alone") {
  const auto table = scratch.write("out/a.csv", "mine");
  check_fails(map({scan}), 1, "a.csv");
  CHECK(read_file(table) == "mine");
}

TEST_CASE_FIXTURE(Study, "no text or slope of a header reaches a result, and a file's name stays text") {
  const std::string patient = "Jane Doe", name = "<img src=x>";
  const ClibImage image = clib_ramp<std::int16_t>(DT_INT16);
  for (char* field : {image->descrip, image->aux_file, image->intent_name}) patient.copy(field, patient.size());
  nifti_add_extension(image.get(), patient.data(), patient.size(), NIFTI_ECODE_COMMENT);
  image->scl_slope = 3;
  const std::string path = clib_write(image, scratch / (name + ".nii"));
  REQUIRE(contains(read_file(path), patient));
  REQUIRE(train({path}).status == 0);
  REQUIRE(map({path}).status == 0);

  CHECK_FALSE(contains(read_file(model), patient));
  for (const std::string& result : results_of({name})) {
    const std::string content = run_program("gzip", {"-cdf", out + "/" + result}).output;
    REQUIRE_FALSE(content.empty());
    CHECK_FALSE(contains(content, patient));
    CHECK_FALSE(contains(content, name));
  }
  CHECK(clib_read(out + "/" + name + "_mean.nii.gz")->scl_slope == 1);
}

TEST_CASE_FIXTURE(Study, "the maps of a real oblique scan lie on it" * needs_data()) {
  const auto path = data_path("mri/flair/long09_flair.nii.gz");
  REQUIRE(map({path, "--slices", "20:21"}).status == 0);
  const ClibImage input = clib_read(path), sd = clib_read(out + "/long09_flair_20-21_sd.nii.gz");
  const Eigen::Vector4d corner{305, 383, 0, 1}, in_scan{305, 383, 20, 1};
  CHECK(sd->nvox == 306 * 384);
  CHECK((matrix_of(sd->sto_xyz) * corner - matrix_of(input->sto_xyz) * in_scan).norm() < 1e-3);
  CHECK((matrix_of(sd->qto_xyz) * corner - matrix_of(input->qto_xyz) * in_scan).norm() < 1e-3);
}

}  // namespace mcdrop::mri::test
