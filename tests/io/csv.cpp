#include "mcdrop/io/csv.hpp"

#include <doctest/doctest.h>

#include <iomanip>

#include "mcdrop/core/random.hpp"

namespace mcdrop::test {

TEST_CASE("any fields survive a table, whatever its separator and line ending") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const char separator = ",;\t"[random.below(3)];
    std::vector<std::vector<std::string>> rows(1 + random.below(3), {"first"});
    std::string content = trial % 2 == 0 ? "\xEF\xBB\xBF" : "";
    for (auto& row : rows) {
      content += row.front();
      for (Index count = random.below(4); count > 0; --count) {
        std::string& field = row.emplace_back(random.below(5), ' ');
        for (char& letter : field) letter = "a,;\t\"\r\n "[random.below(8)];
        content += text(separator, std::quoted(field, '"', '"'));
      }
      content += std::array{"\n", "\r\n", "\r", "\n\n"}[random.below(4)];
    }
    CsvReader reader(content, separator);
    for (const auto& row : rows) CHECK(reader.next().value().fields == row);
    CHECK(!reader.next());
  }
  CHECK_THROWS_WITH_AS(CsvReader("\n\n\"open").next(), "line 3: a quote is not closed", FileError);
}

}  // namespace mcdrop::test
