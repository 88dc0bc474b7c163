// Classifies a sentence, or each of its tokens, with a Hugging Face model that Python has imported and saved.
//
//   classify_text net.safetensors 101 2023 2143 2003 1037 6569 1012 102

#include <iostream>
#include <mcdrop/mcdrop.hpp>
#include <string>

int main(int argc, char** argv) try {
  using namespace mcdrop;
  if (argc < 3) fail("expected a network file and the ids of a sentence's tokens");
  const Shape shape{1, argc - 2};
  Tensor<int> ids(shape), mask(shape);
  for (Index i = 0; i < ids.size(); ++i) ids[i] = std::stoi(argv[i + 2]), mask[i] = 1;

  const auto net = load_network(argv[1]);
  Inputs<> batch{{"input_ids", ids}, {"attention_mask", mask}};
  if (net.input_types().contains("token_type_ids")) batch.add("token_type_ids", Tensor<int>(shape));
  const auto result = classify(net, batch, {.passes = 30});

  // A line for the sentence, or for each token: the probabilities, and then the mutual information in nats.
  const Index lines = result.mutual_information.size(), classes = result.probabilities.size() / lines;
  for (Index line = 0; line < lines; ++line) {
    for (Index c = 0; c < classes; ++c) std::cout << result.probabilities[line * classes + c] << ' ';
    std::cout << result.mutual_information[line] << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
