#include "mcdrop/io/inventory.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>

#include "mcdrop/core/random.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test {
namespace {

Inventory scans_in(const std::vector<std::filesystem::path>& arguments) {
  const auto judge = [](const std::filesystem::path& file) -> Verdict {
    if (file.extension() == ".bad") fail("damaged");
    if (file.extension() == ".mgz") return {Verdict::notable, "convert it"};
    return {file.extension() == ".nii" ? Verdict::use : Verdict::unknown};
  };
  return take_inventory(arguments, judge, "scans");
}

}  // namespace

TEST_CASE("the walk accounts for each file of a random tree exactly once") {
  Random random(5);
  const Scratch scratch;
  std::multiset<std::filesystem::path> written{scratch.write("a.nii", "x")}, seen;
  for (int n = 0; n < 200; ++n) {
    std::filesystem::path name;
    for (Index depth = random.below(4); depth > 0; --depth) name /= text('d', random.below(3));
    name /= text(random.below(9) == 0 ? "." : "", n, std::array{".nii", ".mgz", ".bad", ".txt", ""}[random.below(5)]);
    written.insert(scratch.write(name, std::string(100 * random.below(3), random.below(2) == 0 ? '\0' : 'x')));
  }
  const Inventory found = scans_in({scratch.path()});
  seen.insert(found.files.begin(), found.files.end());
  for (const auto& [verdict, paths] : found.passed_over) seen.insert(paths.begin(), paths.end());
  for (const std::string& error : found.errors) seen.insert(error.substr(0, error.find(": ")));
  CHECK(seen == written);
  CHECK(std::ranges::is_sorted(found.files));
}

TEST_CASE("links are followed once, and no fault of one entry stops the walk") {
  const Scratch scratch;
  const auto own = scratch.write("in/z/own.nii", "x"), named = scratch.write("in/notes.txt", "x");
  scratch.write("elsewhere/linked.nii", "x");
  scratch.write("empty/notes.txt", "x");
  scratch.write("in/IM0001", std::string(5000, '\0'));
  create_directory_symlink(scratch / "elsewhere", scratch / "in/linked");
  create_directory_symlink(scratch / "in/z", scratch / "in/alias");
  create_directory_symlink(scratch.path(), scratch / "in/up");
  create_symlink(scratch / "in/loop", scratch / "in/loop");
  create_symlink(scratch / "unmounted", scratch / "in/sub-02");
  mkfifo((scratch / "in/pipe").c_str(), 0600);

  const Inventory found = scans_in({scratch / "empty", scratch / "in", scratch / "in/z/../z/own.nii", named});
  CHECK(found.files == std::vector{scratch / "in/linked/linked.nii", named, own});
  REQUIRE(found.errors.size() == 3);
  CHECK(found.errors[0].ends_with("empty: the folder holds no input; expected scans"));
  CHECK(found.errors[1].find("IM0001: the file holds nothing but zeros") != std::string::npos);
  CHECK(found.errors[2].find("sub-02: cannot read") != std::string::npos);
  CHECK(found.notes(Verdict::notable) ==
        std::vector{(scratch / "in/loop").string() + ": passed over: a link that leads in a circle"});
}

}  // namespace mcdrop::test
