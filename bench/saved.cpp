// Prints the seconds that `predict` takes on a saved network. peers/everyday.py sets it beside the call from Python.
//
//   mcdrop-bench-saved NETWORK INPUT PASSES real|integer    INPUT is a safetensors file with the tensor "x".

#include <chrono>
#include <iostream>
#include <string>

#include "mcdrop/mcdrop.hpp"

int main(int argc, char** argv) try {
  using namespace mcdrop;
  if (argc != 5) fail<ArgumentError>("expected NETWORK INPUT PASSES real|integer");
  const auto net = load_network(argv[1]);
  const Element element = std::string(argv[4]) == "integer" ? Element::integer : Element::real;
  const Inputs<> inputs{{Inputs<>::unnamed, {read_safetensors(argv[2]).tensors.at("x"), element}}};
  const PredictOptions options{.passes = std::stol(argv[3])};
  predict(net, inputs.part(0, 1), options);
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> taken{};
  int calls = 0;
  for (; taken.count() < 0.5; ++calls) {
    predict(net, inputs, options);
    taken = std::chrono::steady_clock::now() - start;
  }
  std::cout << taken.count() / calls << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
