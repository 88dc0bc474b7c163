// One row of bench/gpu.sh. Each has a process of its own, since a fault on a GPU fails every later call.
//
//   mcdrop-bench-gpu learn    Trains briefly, and fails unless the loss falls.
//   mcdrop-bench-gpu time|once passes|training EXAMPLES SIDE fp32|tf32 default|skipping|batching PASSES
//
// `time` prints a line of CSV for whole calls of the library on a U-Net. `once` makes one such call, for a profiler.

#include <chrono>
#include <cmath>
#include <functional>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "mcdrop/cuda.hpp"
#include "support/tensors.hpp"

namespace {

using namespace mcdrop;
using test::noise;
using Net = UNet<2, float, Cuda>;

struct Row {
  std::string work;
  Index examples, side;
  std::string precision, setting;
  Index passes;
};

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  Cuda::wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The first call compiles kernels and chooses algorithms. The time is the mean of those in the next second, for one
/// pass of one slice or for one training step.
void report(const Row& row, const std::function<void()>& work) {
  const double first = seconds_of(work);
  double total = 0;
  Index calls = 0;
  for (; total < 1; ++calls) total += seconds_of(work);
  const Index units = calls * (row.work == "passes" ? row.examples * row.passes : 1);
  std::cout << std::setprecision(4) << row.work << ',' << row.examples << ',' << row.side << ','
            << name_of(Cuda::precision()) << ',' << row.setting << ',' << 1000 * total / double(units) << ',' << first
            << '\n';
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

void run(const Row& row, bool timed) {
  Cuda::set_precision(row.precision == "tf32" ? Precision::tf32 : Precision::fp32);
  if (row.setting != "default") Cuda::set_filling_elements(row.setting == "skipping" ? 0 : cuda::max_elements);
  const auto measure = [&](const std::function<void()>& work) { timed ? report(row, work) : void(seconds_of(work)); };
  Random random(0);
  Net net({}, random);
  const Shape shape{row.examples, 1, row.side, row.side};
  const Batch<float> batch{noise(shape, 1), noise(shape, 2)};
  if (row.work == "passes") {
    const auto prepared = prepare(net);
    measure([&] { predict(prepared, batch.input, {.passes = row.passes, .dropout = 0.5}); });
  } else {
    Trainer trainer(net, l1_loss);
    measure([&] { trainer.step(batch, 1e-3); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "learn") {
    train_briefly();
  } else if (words.size() == 7) {
    run({words[1], std::stol(words[2]), std::stol(words[3]), words[4], words[5], std::stol(words[6])},
        words[0] == "time");
  } else {
    fail<ArgumentError>("expected the arguments that bench/gpu.sh gives");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
