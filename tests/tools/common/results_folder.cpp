#include "common/results/folder.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "support/scratch.hpp"

namespace mcdrop::tools::test {
namespace {

/// A tool whose result for a file is a copy of it, and whose table lists each name with that content.
struct Copier {
  mcdrop::test::Scratch scratch;
  FolderRules rules{.tool = "copy", .summarise = [](const std::vector<Record>& records, const ResultsFolder&) {
                      std::string table;
                      for (const Record& record : records) {
                        if (record.state == Record::done) table += text(record.name, '=', record.payload, ' ');
                      }
                      return Summaries{{"table", table}};
                    }};

  Claim claim_of(const std::filesystem::path& file) const {
    return {file.stem(), scratch / file, "", digest(read_file(scratch / file)), {file.stem().string() + ".copy"}};
  }

  /// Gives the table afterwards.
  std::string run(const std::filesystem::path& file) const {
    FolderRules own = rules;
    own.names = {file.stem()};
    ResultsFolder folder(scratch / "out", own);
    const std::string content = read_file(scratch / file);
    folder.store(claim_of(file), content, [&](std::size_t, PendingFile& copy) { copy.write(content); });
    return read_file(folder.finish().at(0));
  }

  std::string run(const std::filesystem::path& file, std::string_view content) const {
    scratch.write(file, content);
    return run(file);
  }
};

}  // namespace

TEST_CASE("only a record with results in a subfolder is of version 2, and both versions read back") {
  Record record{.name = "a", .files = {{"a.html", 7}, {"z", 0}}};
  CHECK(encode(record).starts_with("mcdrop record 1"));
  CHECK(encode(record).find("7/a.html/0/z/") != std::string::npos);
  CHECK(decode_record("a", encode(record)) == record);
  record.files.insert({{"a.maps/12", 3}, {"zz/b/c.nii", 40}});
  CHECK(encode(record).starts_with("mcdrop record 2"));
  CHECK(decode_record("a", encode(record)) == record);
}

TEST_CASE_FIXTURE(Copier, "of runs at the same time each keeps its row, and one namesake alone is let in") {
  std::atomic<int> refused = 0;
  {
    std::vector<std::jthread> runs;
    for (int n = 0; n < 8; ++n) {
      const std::string file = n < 4 ? text("own", n) : text("sub", n, "/t1");
      scratch.write(file, text(n));
      runs.emplace_back([&, file] {
        try {
          run(file);
        } catch (const FileError&) {
          ++refused;
        }
      });
    }
  }
  CHECK(refused == 3);
  CHECK(read_file(scratch / "out/table") ==
        "own0=0 own1=1 own2=2 own3=3 t1=" + read_file(scratch / "out/t1.copy") + " ");
}

TEST_CASE_FIXTURE(Copier, "a renamed input counts once, and a copy beside its original twice") {
  run("patient/a", "1");
  CHECK(run("patient/copy", "1") == "a=1 copy=1 ");
  remove(scratch / "patient/a");
  CHECK(run("moved/b", "1") == "b=1 copy=1 ");
  CHECK(run("other/a", "2") == "a=2 b=1 copy=1 ");
  CHECK(read_file(scratch / "out/.mcdrop/copy/copy.record").find("patient") == std::string::npos);
}

TEST_CASE_FIXTURE(Copier, "an input that now fails leaves the table, but a namesake's failure changes nothing") {
  run("a", "1");
  ResultsFolder folder(scratch / "out", rules);
  folder.withdraw({"a", scratch / "other/a"});
  CHECK(read_file(folder.finish().at(0)) == "a=1 ");
  folder.withdraw({"a", scratch / "a"});
  CHECK(read_file(folder.finish().at(0)).empty());
  CHECK(folder.reuse(claim_of("a"), [](const std::string&) { return true; }) == "1");
  CHECK(read_file(folder.finish().at(0)) == "a=1 ");
}

TEST_CASE_FIXTURE(Copier, "a refused input changes no file, and the user's own files and edits stay unless forced") {
  run("a", "1");
  scratch.write("out/b.copy", "mine");
  CHECK_THROWS_WITH(run("b", "2"), doctest::Contains("b.copy: exists"));
  CHECK_THROWS_WITH(run("a", "changed"), doctest::Contains("another input named a"));
  rules.kind = "mM";
  CHECK_THROWS_WITH(run("c", "3"), doctest::Contains("cannot mix"));
  CHECK(read_file(scratch / "out/a.copy") + read_file(scratch / "out/b.copy") == "1mine");
  rules.kind.clear();
  scratch.write("out/table", "edited");
  CHECK_THROWS_WITH(run("c"), doctest::Contains("has been changed"));
  rules.force = true;
  CHECK(run("b") == "a=1 b=2 c=3 ");
}

TEST_CASE_FIXTURE(Copier, "what a killed run has left is its input's own, and only dead runs' pending files go") {
  scratch.write("a", "1");
  ResultsFolder(scratch / "out", rules).claim(claim_of("a"));
  scratch.write("out/a.copy", "half");
  scratch.write("out/.part-1-0-a.copy");
  const PendingFile alive(scratch / "out/b.copy");
  CHECK(run("a") == "a=1 ");
  CHECK(scratch.list("out") == std::set<std::string>{".mcdrop", "a.copy", "table", alive.path().filename()});
}

TEST_CASE_FIXTURE(Copier, "a folder without records is inherited once") {
  scratch.write("out/table", "old=0 ");
  rules.inherit = [] { return Inheritance{{{"old", "hash", std::string("0\0!", 3)}}, {"table"}}; };
  CHECK(run("a", "1") == std::string("a=1 old=0\0! ", 12));
  rules.inherit = []() -> Inheritance { fail("asked again"); };
  CHECK(run("b", "2").starts_with("a=1 b=2 old="));
}

}  // namespace mcdrop::tools::test
