#include <doctest/doctest.h>

#include <sstream>

#include "support/data.hpp"

#define main quantify_spectrum_example
#include "../../examples/quantify_spectrum.cpp"
#undef main

namespace mcdrop::test {

TEST_CASE("the example quantifies a subject's spectrum" * needs_data()) {
  const std::string stem = data_path("mrs/in-vivo/sub-01_ses-01_PRESS_raw-");
  const std::string spectrum = stem + "act_noID.SDAT", water = stem + "ref_noID.SDAT";
  std::stringstream output;
  auto* const console = std::cout.rdbuf(output.rdbuf());
  CHECK_NOTHROW(quantify_spectrum_example(3, std::array{"", spectrum.c_str(), water.c_str()}.data()));
  std::cout.rdbuf(console);
  std::string name;
  double millimolar = 0;
  output >> name >> millimolar;
  CHECK(name == "tNAA:");
  CHECK((millimolar > 7 && millimolar < 17));
}

}  // namespace mcdrop::test
