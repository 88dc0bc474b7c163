// What only the emulator can count or bring about.

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "backend/tested.hpp"
#include "cuda/emulator/controls.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

inline doctest::skip needs_emulator() { return {emulator::controls() == nullptr}; }

/// What the emulator counts during a prediction by a U-Net with 10 convolutions before its head.
inline emulator::Controls count_prediction(Index examples, const PredictOptions& options) {
  Random random(1);
  const UNet<2, float, Cuda> net({.depth = 2}, random);
  emulator::Controls& counts = *emulator::controls();
  counts.launches = counts.waits = counts.rankings = counts.products = 0;
  predict(net, noise({examples, 1, 4, 7}), options);
  return counts;
}

TEST_CASE("passes never wait for the GPU, and examples share their launches" * needs_emulator()) {
  count_prediction(1, {.passes = 2});  // The first uploads its tables.
  const auto few = count_prediction(1, {.passes = 2}), many = count_prediction(1, {.passes = 12});
  CHECK(many.waits == few.waits);
  CHECK((many.launches - few.launches) / 10 <= 60);
  CHECK(count_prediction(7, {.passes = 12}).launches <= many.launches);
}

TEST_CASE("dropped channels are skipped, in few distinct shapes" * needs_emulator()) {
  const PredictOptions options{.passes = 64, .dropout = 0.5};
  const auto sparse = count_prediction(1, options);
  const auto dense = count_prediction(1, {.passes = 2, .dropout = 1e-9});
  CHECK(sparse.products / 64 < dense.products / 2 * 4 / 10);  // For each pass. Unpadded, it would be a quarter.
  CHECK(sparse.rankings < 64);
  CHECK(count_prediction(1, options).rankings == 0);
}

TEST_CASE("batches shrink to fit the free memory, and what cannot fit gets a clear error" * needs_emulator()) {
  Random random(1);
  const UNet<2, float, Cuda> net({.channels = 4, .depth = 2}, random);
  const auto inputs = noise({40, 1, 16, 16});
  const auto roomy = predict(net, inputs, {.passes = 2});

  emulator::Controls& gpu = *emulator::controls();
  const std::size_t used = gpu.used, capacity = std::exchange(gpu.capacity, used + 300'000);
  CHECK(relative_error(predict(net, inputs, {.passes = 2}).mean, roomy.mean) < 1e-6);
  CHECK_THROWS_WITH_AS(predict(net, noise({1, 1, 128, 128})), doctest::Contains("the GPU has no room"), DeviceError);
  CHECK(gpu.used == used);
  gpu.capacity = capacity;
}

TEST_CASE("an MPI rank takes the GPU of its local rank" * needs_emulator()) {
  const char* rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  CHECK(emulator::controls()->gpu == (rank ? std::stoi(rank) % 2 : 0));
}

TEST_CASE("the emulator catches what would go wrong on a GPU" * needs_emulator()) {
  TensorOn<float, Cuda> array({4});
  const auto crashes = [](const auto& action) {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(SIGSEGV, [](int) { _exit(1); });
      action();
      _exit(0);
    }
    int status = 0;
    return waitpid(child, &status, 0) == child && status != 0;
  };
  const elementwise::Blend<float> copy{0, 1};
  const float* same = array.data();
  Cuda::apply(4, copy, array.data(), same);
  CHECK_FALSE(crashes([&] { Cuda::apply(4, copy, array.data(), same); }));
  CHECK(crashes([&] { Cuda::apply(5, copy, array.data(), same); }));
  CHECK(crashes([&] { *static_cast<volatile float*>(array.data()) = 1; }));
  const Tensor<float> on_host({4});
  CHECK_THROWS_AS(Cuda::apply(4, copy, array.data(), on_host.data()), std::logic_error);
}

}  // namespace mcdrop::test
