#include <set>

#include "mri/writers.hpp"

namespace mcdrop::mri::test {
namespace {

std::string content_of(const Batch<float>& batch) {
  return bytes_of(std::vector(batch.input.values().begin(), batch.input.values().end()));
}

/// Three scans in three formats, two of them of one size.
struct StreamedScans {
  Scratch scratch;
  std::vector<Scan> scans{phantom(12, 10, 5, 1), phantom(12, 10, 4, 2), phantom(9, 14, 3, 3)};
  Hyperparameters settings{.epochs = 2, .channels = 4, .depth = 1, .batch = 2};

  std::vector<ScanSlices> write() const {
    write_nifti(scratch / "a.nii.gz", scans[0]);
    return {streamed(open_scan(scratch / "a.nii.gz")),
            streamed(open_scan(FastMriFixture{}.write(scratch / "b.h5", scans[1]))),
            streamed(open_scan(scratch.write("c.npy", npy_file(scans[2]))))};
  }
};

}  // namespace

TEST_CASE_FIXTURE(StreamedScans, "streaming from files trains the model that the same scans in memory do") {
  CHECK(encode_safetensors(state(train_on({write()}, settings, {.threads = 1}).members[0])) ==
        encode_safetensors(state(train_model({scans}, settings, 1).members[0])));
}

TEST_CASE_FIXTURE(StreamedScans, "an epoch holds each slice once, in batches of one size and in a new order") {
  const Batches<float> batches = slice_batches(write(), settings);
  std::array<std::vector<float>, 2> first_voxels;
  for (const Index epoch : {0, 1}) {
    for (Index step = 0; step < batches.count; ++step) {
      const Tensor<float> input = batches.at(epoch, step).input;
      for (Index n = 0; n < input.shape().batch(); ++n) first_voxels[epoch].push_back(input.example(n)[0]);
    }
    CHECK(std::set(first_voxels[epoch].begin(), first_voxels[epoch].end()).size() == 12);
  }
  CHECK(batches.count == 5 + 2);
  CHECK(first_voxels[0] != first_voxels[1]);
}

TEST_CASE_FIXTURE(StreamedScans, "damage is named once, and a batch does not depend on what was read before it") {
  std::ranges::fill(scans[1].plane(2), 0);
  scans[1].voxels[3] = NAN;
  const std::vector<ScanSlices> files = write();
  std::string packed = read_file(scratch / "a.nii.gz");
  packed[packed.size() / 2] ^= 1;
  scratch.write("a.nii.gz", packed);

  std::multiset<std::pair<bool, std::string>> findings;
  const Batches<float> in_order = slice_batches(
      files, settings, [&](const ReadProblem& problem) { findings.emplace(problem.is_error, problem.message); });
  for (Index step = 0; step < in_order.count; ++step) {
    const Batch<float> batch = in_order.at(0, step);
    for (Index n = 0; n < batch.input.shape().batch(); ++n) CHECK_FALSE(is_constant(batch.input.example(n)));
    CHECK(content_of(batch) == content_of(slice_batches(files, settings, [](const ReadProblem&) {}).at(0, step)));
  }
  REQUIRE(findings.size() == 2);
  CHECK(contains(findings.begin()->second, "b.h5: some voxels are not finite"));
  CHECK(findings.rbegin()->first);
  CHECK(contains(findings.rbegin()->second, "a.nii.gz: "));
  CHECK_THROWS_AS(train_on({files}, settings), FileError);
}

TEST_CASE_FIXTURE(StreamedScans, "a scan of zeros is named, and training goes on though no other has its size") {
  std::ranges::fill(scans[2].voxels.values(), 0);
  std::string findings;
  CHECK_NOTHROW(train_on({write(), {}, [&](const ReadProblem& problem) { findings += problem.message; }}, settings,
                         {.threads = 1}));
  CHECK(findings == (scratch / "c.npy").string() + ": every slice is constant");
}

}  // namespace mcdrop::mri::test
