// Trains briefly on the GPU, and then times whole calls of the library. It prints a line of JSON for each case, from
// which peers/gpu.py gives PyTorch the same work.
//
//   mcdrop-bench-gpu [SIDE SLICES PASSES]    The default is 320 32 128.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "mcdrop/cuda.hpp"
#include "support/tensors.hpp"

namespace {

using namespace mcdrop;
using test::noise;
using Net = UNet<2, float, Cuda>;

struct Sizes {
  Index side = 320, slices = 32, passes = 128;
};

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  Cuda::wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The first call compiles kernels and chooses algorithms. The time is the mean of those in the next second.
void report(nlohmann::json line, const auto& work) {
  line["first_seconds"] = seconds_of(work);
  double total = 0;
  int calls = 0;
  for (; total < 1; ++calls) total += seconds_of(work);
  line["seconds"] = total / calls;
  std::cout << line << '\n' << std::flush;
}

/// An auto-encoder of waves must halve its loss.
void train_briefly() {
  Tensor<float> waves({8, 1, 16, 16});
  for (Index i = 0; i < waves.size(); ++i) waves[i] = std::sin(0.3F * float(i));
  Random random(0);
  Net net({.channels = 8, .depth = 2}, random);
  const auto history = train(net, l1_loss, shuffled_batches(waves, waves, 2), {.epochs = 15, .learning_rate = 1e-2});
  const double first = history.front().training, last = history.back().training;
  std::cerr << "A brief training took the loss from " << first << " to " << last << '\n';
  if (!(last < first / 2)) fail<Error>("the training did not halve its loss");
}

void time_cases(const Sizes& sizes, bool tf32) {
  Cuda::set_precision(tf32 ? Precision::tf32 : Precision::fp32);
  const auto describe = [&](const char* work, Index examples, Index passes) {
    return nlohmann::json{
        {"work", work}, {"tf32", tf32}, {"side", sizes.side}, {"examples", examples}, {"passes", passes}};
  };
  Random random(0);
  Net net({}, random);
  for (const Index examples : {Index{1}, sizes.slices}) {
    const auto inputs = noise({examples, 1, sizes.side, sizes.side});
    report(describe("passes", examples, sizes.passes),
           [&] { predict(net, inputs, {.passes = sizes.passes, .dropout = 0.5}); });
  }
  for (const Index examples : {Index{1}, std::min<Index>(sizes.slices, 8)}) {
    const Shape shape{examples, 1, sizes.side, sizes.side};
    const Batch<float> batch{noise(shape), noise(shape)};
    Trainer trainer(net, l1_loss);
    report(describe("training", examples, 1), [&] { trainer.step(batch, 1e-3); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Sizes sizes = argc == 4 ? Sizes{std::stol(argv[1]), std::stol(argv[2]), std::stol(argv[3])} : Sizes{};
  train_briefly();
  for (const bool tf32 : {false, true}) time_cases(sizes, tf32);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
