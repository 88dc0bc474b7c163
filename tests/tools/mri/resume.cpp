// mcdrop-mri train, killed and resumed.

#include <spawn.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "common/results/file_lock.hpp"
#include "tools/mri/study.hpp"

namespace mcdrop::mri::test {
namespace {

/// A training that streams two scans.
struct StreamedTraining : Study {
  std::string second = add("in/b.nii.gz", 1), third = add("in/c.nii.gz", 2), resumed = out + "/m.safetensors";
  Words command{MCDROP_MRI, "train", scratch / "in", "--out", resumed,    "--epochs", "60",      "--channels", "4",
                "--depth",  "2",     "--threads",    "1",     "--memory", "0",        "--quiet", "--resume"};

  Outcome finish(const Words& more = {}) const {
    Words arguments(command.begin() + 1, command.end());
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_program(MCDROP_MRI, arguments);
  }

  /// Starts the training with a checkpoint after every step, and sends it `signal` once it has written `saves` of them.
  void interrupt(int signal, int saves) const {
    Words line{"/bin/sh", "-c", R"(exec "$0" "$@" 2>/dev/null)"};
    line.insert(line.end(), command.begin(), command.end());
    line.emplace_back("--checkpoint-minutes=0");
    std::vector<char*> words(line.size() + 1);
    std::ranges::transform(line, words.begin(), [](std::string& word) { return word.data(); });
    pid_t child = 0;
    REQUIRE(posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
    std::set<std::filesystem::file_time_type> seen;
    for (std::error_code absent; std::ssize(seen) <= saves;
         std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      REQUIRE(waitpid(child, nullptr, WNOHANG) == 0);
      seen.insert(last_write_time(scratch / "out/m.checkpoint", absent));
    }
    kill(child, signal);
    waitpid(child, nullptr, 0);
    REQUIRE_FALSE(std::filesystem::exists(resumed));
  }
};

}  // namespace

TEST_CASE_FIXTURE(StreamedTraining, "a training that is killed three times ends with the bits of an unbroken one") {
  Words members{"--members", "1"};
  SUBCASE("of one network") {}
  SUBCASE("of an ensemble") { members[1] = "2"; }
  command.insert(command.end(), members.begin(), members.end());
  REQUIRE(train({scratch / "in", "--epochs", "60", "--memory", "0", members[0], members[1]}).status == 0);
  for (const int signal : {SIGKILL, SIGKILL, SIGTERM}) interrupt(signal, 3);
  const Outcome outcome = finish();
  REQUIRE_MESSAGE(outcome.status == 0, outcome.errors);
  CHECK(read_file(resumed) == read_file(model));
  CHECK(scratch.list("out") == Names{"m.safetensors", "m.checkpoint", "m.loss.csv", "m.loss.html"});
}

TEST_CASE_FIXTURE(StreamedTraining, "resuming with other data or settings is refused, and so is replacing a model") {
  interrupt(SIGKILL, 2);
  check_fails(finish({"--batch", "2"}), 1, "batch: was 1, now 2");
  check_fails(finish({"--members", "2"}), 1, "members: was not set, now 2");
  add("in/b.nii.gz", 9);
  check_fails(finish(), 1, "checksum of the data");
  check_fails(run_program(MCDROP_MRI, {"train", scan, "--out", model}), 1, "--force");
}

TEST_CASE_FIXTURE(StreamedTraining, "resuming notices one changed voxel, and takes a checkpoint that cannot tell") {
  Scan large = phantom(64, 64, 4);
  write_nifti(scratch / "in/d.nii", large);
  interrupt(SIGTERM, 2);
  large.voxels[100] += 1;
  write_nifti(scratch / "in/d.nii", large);
  check_fails(finish(), 1, "checksum of all the data");

  Checkpoint older = to_checkpoint(read_safetensors(out + "/m.checkpoint"));
  for (const char* later : {"checksum of all the data", "constant borders"}) older.settings.erase(later);
  write_safetensors(out + "/m.checkpoint", to_archive(older));
  CHECK(finish().status == 0);
}

TEST_CASE_FIXTURE(StreamedTraining, "a training replaces neither another's model nor the user's own table") {
  const auto table = scratch.write("out/m.loss.csv", "mine");
  check_fails(finish(), 1, "m.loss.csv: exists");
  CHECK(read_file(table) == "mine");
  remove(table);
  const tools::FileLock another(scratch / "out/.m.checkpoint.lock");
  check_fails(finish(), 1, "another training is writing");
}

}  // namespace mcdrop::mri::test
