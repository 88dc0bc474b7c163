#include "mcdrop/io/isolated.hpp"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

namespace mcdrop::test {

TEST_CASE("a task that prints, throws, aborts or allocates too much harms neither its caller nor the next task") {
  isolate_decoders();
  enum Act : Index { answers, throws, aborts, allocates };
  const auto task = [](const std::filesystem::path& path, const IsolatedTask::Arguments& arguments) {
    std::fputs("a warning", stderr);
    if (arguments[0] == throws) fail(path.string(), ": no good");
    if (arguments[0] == aborts) std::abort();
    return arguments[0] == allocates ? std::string(1 << 30, 'x') : path.string() + std::string(1 << 20, 'e');
  };
  const auto run = [&](Act act) { return run_isolated({task, 64 << 20, {act}}, "name"); };
  for (const Act act : {throws, aborts, allocates}) {
    if (act == throws) {
      CHECK_THROWS_WITH_AS(run(act), "name: no good", FileError);
    } else {
      CHECK_FALSE(run(act).value.has_value());
    }
    const Isolated next = run(answers);
    CHECK((next.value == "name" + std::string(1 << 20, 'e')));
    CHECK(next.printed == "a warning");
  }
  isolate_decoders(false);
}

TEST_CASE("no process is forked unless the program allows it") {
  const auto task = [](const std::filesystem::path&, const IsolatedTask::Arguments&) { return text(getpid()); };
  CHECK(run_isolated({task}, "name").value == text(getpid()));
}

}  // namespace mcdrop::test
