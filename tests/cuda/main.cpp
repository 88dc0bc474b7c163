// CUDA's behaviour before `main` is undefined, so it is only here that the program finds out which tests it can run.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

#include "cuda/emulator/controls.hpp"
#include "mcdrop/backend/cuda/cuda.hpp"

int main(int argc, char** argv) {
  using namespace mcdrop;
  if (emulator::controls() && emulator::controls()->gpu >= 0) {
    std::cerr << "CUDA was started before main\n";
    return 1;
  }
  doctest::Context context(argc, argv);
  try {
    Cuda::open();
    Cuda::set_filling_elements(0);  // The tests' networks are small, and would otherwise never skip a channel.
    context.addFilter("test-suite-exclude", "no device");
  } catch (const DeviceError& error) {
    std::cout << "The tests on a GPU are skipped: " << error.what() << '\n';
    if (std::getenv("MCDROP_REQUIRE_GPU")) return 1;
    context.addFilter("test-suite-exclude", "device");
  }
  return context.run();
}
