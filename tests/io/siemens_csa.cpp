#include "mcdrop/io/siemens_csa.hpp"

#include <doctest/doctest.h>

#include "support/csa.hpp"

namespace mcdrop::test {

TEST_CASE("a CSA header of either version gives its values, and any part of one is refused") {
  const std::string bytes =
      csa_header({{"Name", {"*svs_se"}}, {"Normal", {" 0.5 ", "-1e-1", "2", "", ""}}, {"Unset", {}}});
  for (const std::string& version : {bytes, bytes.substr(8)}) {
    const CsaHeader header(version);
    CHECK(header.strings("Name").front() == "*svs_se");
    CHECK(header.numbers("Normal") == std::vector{0.5, -0.1, 2.0});
    CHECK(header.number("Unset") == std::nullopt);
    CHECK(header.number("Absent") == std::nullopt);
    CHECK_THROWS_AS(header.number("Name"), FileError);
  }
  for (std::size_t size = 1; size < bytes.size(); ++size) CHECK_THROWS_AS(CsaHeader(bytes.substr(0, size)), FileError);
  CHECK_THROWS_WITH_AS(CsaHeader("SV10\4\3\2\1\xFF\xFF\xFF\xFF"), doctest::Contains("promises 4294967295 tags"),
                       FileError);
}

}  // namespace mcdrop::test
