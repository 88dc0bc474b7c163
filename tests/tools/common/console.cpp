#include <doctest/doctest.h>

#include <chrono>
#include <sstream>
#include <string>
#include <vector>

#include "common/progress.hpp"
#include "common/results/paths.hpp"
#include "support/scratch.hpp"

namespace mcdrop::tools::test {
namespace {

struct Terminal {
  mcdrop::test::Scratch scratch;
  std::ostringstream errors;
  Console console{.program = "tool", .errors = &errors, .terminal = false};
};

}  // namespace

TEST_CASE_FIXTURE(Terminal, "a result takes neither an input's path nor another result's, by any route") {
  ResultPaths paths;
  paths.protect(scratch.write("in/a.nii"));
  create_directory_symlink(scratch / "in", scratch / "link");
  CHECK_THROWS_AS(paths.claim(scratch / "link/a.nii"), FileError);
  CHECK_THROWS_AS(paths.claim(scratch / "in/a.nii/x.csv"), FileError);
  CHECK_NOTHROW(paths.claim(scratch / "new/x.csv"));
  CHECK_THROWS_AS(paths.claim(scratch / "new/./x.csv"), FileError);
  CHECK_FALSE(exists(scratch / "new"));
}

TEST_CASE_FIXTURE(Terminal, "progress gives the time left, in plain lines now and then") {
  using namespace std::chrono_literals;
  ProgressBar bar(console, "scan");
  const auto start = ProgressBar::Clock::now();
  bar.update(1, 100, {}, start + 1s);
  bar.update(25, 100, "loss 2", start + 30s);
  bar.update(26, 100, {}, start + 31s);
  bar.update(100, 100, {}, start + 2h);
  console.quiet = true;
  bar.update(100, 100);
  CHECK(errors.str() == "scan: 25 %, 1 min 30 s left, loss 2\nscan: 100 %, took 2 h 0 min\n");
}

TEST_CASE_FIXTURE(Terminal, "on a terminal, progress is a bar that leaves nothing behind") {
  console.terminal = true;
  ProgressBar(console, "scan").update(1, 2, {}, ProgressBar::Clock::now() + std::chrono::seconds(5));
  CHECK(errors.str().find("[############............] scan: 50 %, 5 s left") != std::string::npos);
  CHECK(errors.str().ends_with("\r\x1b[K"));
}

}  // namespace mcdrop::tools::test
