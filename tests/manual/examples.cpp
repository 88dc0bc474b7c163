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
#define main classify_text_example
#include "../../examples/classify_text.cpp"
#undef main

TEST_CASE("the examples learn what they set out to, and draw it") {
  const mcdrop::test::WorkingFolder folder;
  CHECK(regression_example() == 0);
  CHECK(segmentation_example() == 0);
  CHECK(custom_op_example() == 0);
  CHECK(folder.list() == std::set<std::string>{"regression.svg", "segmentation.pgm"});
}

TEST_CASE("the example for text prints a line of probabilities for each token") {
  const mcdrop::test::WorkingFolder folder;
  using namespace mcdrop;
  const auto graph =
      R"({"inputs": [{"name": "input_ids", "shape": [1, 1]}, {"name": "attention_mask", "shape": [1, 1]}],
    "nodes": [{"op": "input", "arguments": {}, "types": ["integer"]}, {"op": "input", "arguments": {}, "types": ["integer"]},
              {"op": "embedding", "arguments": {"indices": {"node": 0}, "weight": {"tensor": "w"}}},
              {"op": "dropout", "arguments": {"input": {"node": 2}, "p": 0.1}},
              {"op": "softmax", "arguments": {"input": {"node": 3}, "dim": -1}}],
    "outputs": [{"name": "p", "value": {"node": 4}}]})";
  write_safetensors("net.safetensors", imported::network_archive(graph, {{"w", Tensor<float>({2, 2}, {0, 0, 1, 9})}}));
  std::array<std::string, 4> words{"classify_text", "net.safetensors", "0", "0"};
  std::array arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
  const std::ostringstream printed;
  auto* const before = std::cout.rdbuf(printed.rdbuf());
  const int status = classify_text_example(4, arguments.data());
  std::cout.rdbuf(before);
  CHECK(status == 0);
  CHECK(printed.str().starts_with("0.5 0.5 "));
  CHECK(std::ranges::count(printed.str(), '\n') == 2);
}
