// The short programs judge their own results. As part of this unit they share its compiled templates.

#include <doctest/doctest.h>

#include "support/working_folder.hpp"

#define main regression_example
#include "../../examples/regression.cpp"
#undef main
#define main segmentation_example
#include "../../examples/segmentation.cpp"
#undef main
#define main custom_op_example
#include "../../examples/custom_op.cpp"
#undef main

TEST_CASE("the examples learn what they set out to, and draw it") {
  const mcdrop::test::WorkingFolder folder;
  CHECK(regression_example() == 0);
  CHECK(segmentation_example() == 0);
  CHECK(custom_op_example() == 0);
  CHECK(folder.list() == std::set<std::string>{"regression.svg", "segmentation.pgm"});
}
