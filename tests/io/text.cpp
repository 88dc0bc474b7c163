#include "mcdrop/io/text.hpp"

#include <doctest/doctest.h>

#include "mcdrop/io/envelope.hpp"

namespace mcdrop::test {

TEST_CASE("only a whole word is a number") {
  CHECK(parse_number("+1.5e2") == 150);
  CHECK(parse_decimal("-0,25") == -0.25);
  CHECK(parse_number<int>("12") == 12);
  for (const char* word : {"", "+", "+-1", "1.5x", " 1", "1,5", "1e999"}) CHECK_FALSE(parse_number(word));
  for (const char* word : {"1.5", "99999999999"}) CHECK_FALSE(parse_number<int>(word));
  CHECK(split("a,,b,", ',') == std::vector<std::string_view>{"a", "", "b"});
}

TEST_CASE("an error gains its file's path once, and keeps a specific type with its fields") {
  struct Specific : ArgumentError {
    using ArgumentError::ArgumentError;
    int field = 7;
  };
  const auto twice = [](const auto& error) { naming("a.nii", [&] { naming("a.nii", [&] { throw error; }); }); };
  CHECK_THROWS_WITH_AS(twice(ShapeError("odd")), "a.nii: odd", FileError);
  CHECK_THROWS_WITH_AS(twice(Specific("odd")), "a.nii: odd", Specific);
  CHECK_THROWS_WITH_AS(twice(std::bad_alloc()), doctest::Contains("a.nii: out of memory"), FileError);
}

TEST_CASE("an envelope opens its own kind in every version up to its own") {
  const Envelope ours{"a thing", "mcdrop-thing", 2};
  CHECK(ours.open({{}, {{"kind", "mcdrop-thing"}, {"format_version", "1"}}}) == 1);
  CHECK_THROWS_WITH(ours.open({{}, {{"kind", "mcdrop-thing"}, {"format_version", "3"}}}), doctest::Contains("newer"));
  CHECK_THROWS_WITH(ours.open({{}, {{"method", "mri"}}}), "not a thing: it is of the kind 'mri'");
  CHECK_THROWS_WITH(ours.open({{}, {{"format", "pt"}}}), "not a thing");
}

}  // namespace mcdrop::test
