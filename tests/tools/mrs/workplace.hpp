#pragma once

#include <doctest/doctest.h>

#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mrs/formats/files.hpp"
#include "support/program.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test {

using Row = std::map<std::string, std::string>;

/// The rows of a table in which no field is quoted.
inline std::vector<Row> read_rows(const std::filesystem::path& path) {
  std::istringstream lines(read_file(path));
  std::string heading;
  std::getline(lines, heading);
  std::vector<Row> rows;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream names(heading), fields(line);
    Row& row = rows.emplace_back();
    for (std::string name; std::getline(names, name, ',');) std::getline(fields, row[name], ',');
  }
  return rows;
}

inline const Row& row_of(const std::vector<Row>& rows, const std::string& file, const std::string& metabolite) {
  const auto found = std::ranges::find_if(
      rows, [&](const Row& row) { return row.at("file") == file && row.at("metabolite") == metabolite; });
  INFO(file, ", ", metabolite);
  REQUIRE(found != rows.end());
  return *found;
}

/// A user's folder, in which mcdrop-mrs is run.
struct Workplace : Scratch {
  Outcome run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"-C", path(), MCDROP_MRS});
    arguments.insert(arguments.end(), {"--threads", "1"});
    return run_program("env", arguments);
  }

  Outcome succeed(const std::vector<std::string>& arguments) const {
    Outcome outcome = run(arguments);
    INFO(outcome.errors);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  void check_fails(const std::vector<std::string>& arguments, int status,
                   std::initializer_list<std::string_view> words) const {
    const Outcome outcome = run(arguments);
    CHECK(outcome.status == status);
    check_mentions(outcome.errors, words);
  }

  /// The files in a folder, without the records of a results folder.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  std::set<std::string> list(const std::filesystem::path& folder = {}) const {
    std::set<std::string> names = Scratch::list(folder);
    names.erase(".mcdrop");
    return names;
  }

  /// Whether any file under a folder has these words in its name or its content.
  bool mentions(const std::string& folder, const std::string& words) const {
    return std::ranges::any_of(std::filesystem::recursive_directory_iterator(path() / folder), [&](const auto& file) {
      return text(file.path().filename(), file.is_regular_file() ? read_file(file) : "").find(words) !=
             std::string::npos;
    });
  }

  std::string content(const std::string& name) const { return read_file(path() / name); }
  std::vector<Row> rows(const std::string& name) const { return read_rows(path() / name); }
};

/// A workplace whose folder `in` has what `simulate` writes for two healthy brains.
struct WithSpectra : Workplace {
  WithSpectra() {
    static const Workplace source;
    if (source.list().empty()) {
      source.succeed({"simulate", "--count", "2", "--prior", "healthy", "--snr", "50,60", "--out", "."});
    }
    std::filesystem::copy(source.path(), path() / "in", std::filesystem::copy_options::recursive);
  }

  mrs::Fid spectrum() const { return mrs::read_raw(path() / "in/sim0000.RAW"); }
};

}  // namespace mcdrop::test
