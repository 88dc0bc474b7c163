// What only the emulator can count or bring about.

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <utility>

#include "backend/tested.hpp"
#include "cuda/emulator/controls.hpp"
#include "cuda/setting.hpp"
#include "mcdrop/backend/cuda/tables.hpp"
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
  // With orthogonal masks the last dropout is in closed form, which takes a second head for the variance.
  for (const auto& [masks, most_launches] : {std::pair{Masks::independent, 60}, {Masks::orthogonal, 62}}) {
    const PredictOptions two{.passes = 2, .masks = masks, .standard_error = false},
        twelve{.passes = 12, .masks = masks, .standard_error = false};
    count_prediction(1, two);  // The first uploads its tables.
    const auto few = count_prediction(1, two), many = count_prediction(1, twelve);
    CHECK(many.waits == few.waits);
    CHECK((many.launches - few.launches) / 10 <= most_launches);
    CHECK(count_prediction(7, twelve).launches <= many.launches);
    // The standard errors take the sums of the blocks, and one more download at the end.
    count_prediction(1, {.passes = 12, .masks = masks});
    const auto with_errors = count_prediction(1, {.passes = 12, .masks = masks});
    CHECK(with_errors.waits <= many.waits + 1);
    CHECK(with_errors.launches <= many.launches + 2 * 12);
  }
}

TEST_CASE("dropped channels are skipped, in few distinct shapes" * needs_emulator()) {
  const PredictOptions options{.passes = 64, .dropout = 0.5};
  const auto sparse = count_prediction(1, options);
  const auto dense = count_prediction(1, {.passes = 2, .dropout = 1e-9});
  CHECK(sparse.products / 64 < dense.products / 2 * 4 / 10);  // For each pass. Unpadded, it would be a quarter.
  CHECK(sparse.rankings < 64);
  CHECK(count_prediction(1, options).rankings == 0);
}

TEST_CASE("passes that cannot fill the GPU run in batches, and those that can skip channels" * needs_emulator()) {
  const PredictOptions options{.passes = 24, .dropout = 0.5};
  const auto one = count_prediction(1, options), eight = count_prediction(8, options);
  const FillingSetting filling(2000);  // A tensor of one example has about 500 elements.
  CHECK(count_prediction(1, options).launches < one.launches / 8);
  CHECK(count_prediction(8, options).products == eight.products);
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

TEST_CASE("a caller's current GPU stays current, and no context starts on a GPU that nobody uses" * needs_emulator()) {
  const int other = 1 - emulator::controls()->gpu;
  std::async(std::launch::async, [] { count_prediction(1, {.passes = 2}); }).get();
  CHECK_FALSE(emulator::controls()->contexts[other]);

  int current = -1;
  std::async(std::launch::async, [&] {
    cuda::api::cudaSetDevice(other);
    count_prediction(1, {.passes = 2});
    evaluate([](const Var<float, Cuda>& x) { return matmul(x, x); }, noise({1, 3, 3}));
    cuda::api::cudaGetDevice(&current);
  }).get();
  CHECK(current == other);
  emulator::controls()->contexts[other] = false;
}

TEST_CASE("a GPU that is too old, or has no memory pools, is refused with the reason" * needs_emulator()) {
  emulator::Controls& gpu = *emulator::controls();
  gpu.memory_pools = false;
  CHECK_THROWS_WITH_AS(cuda::Device{}, doctest::Contains("no stream-ordered memory pools"), DeviceError);
  gpu.memory_pools = true;
  const int major = std::exchange(gpu.major, 7);
  CHECK_THROWS_WITH_AS(cuda::Device{}, doctest::Contains("compute capability 7.5"), DeviceError);
  gpu.major = major;
}

TEST_CASE("a function is bound only in the version of its own library" * needs_emulator()) {
  CHECK(cuda::find_function(cuda::library_of(cudaError_t{}), "cudaGetDevice"));
  CHECK_THROWS_AS(cuda::find_function(cuda::library_of(nvrtcResult{}), "cudaGetDevice"), DeviceError);
}

TEST_CASE("a prediction reports TF32 where it is on" * needs_emulator()) {
  const auto net = [](const Var<float, Cuda>& x, const Pass& pass) { return dropout(x, 0.5, pass); };
  CHECK(samples_of(net, noise({1, 4})).precision == Precision::fp32);
  const PrecisionSetting tf32(Precision::tf32);
  CHECK(samples_of(net, noise({1, 4})).precision == Precision::tf32);
}

TEST_CASE("if cuDNN refuses every algorithm, the error gives its reason and the next call tries again" *
          needs_emulator()) {
  Random random(1);
  const Conv1d<float, Cuda> layer(2, 3, random);
  emulator::controls()->refuses_all = true;
  CHECK_THROWS_WITH_AS(evaluate(layer, noise({1, 2, 5})), doctest::Contains("BAD_PARAM"), DeviceError);
  emulator::controls()->refuses_all = false;
  CHECK_NOTHROW(evaluate(layer, noise({1, 2, 5})));
}

TEST_CASE("tables are uploaded once, and do not pile up" * needs_emulator()) {
  using Kept = cuda::Tables<std::size_t, cuda::Table<int>>;
  const emulator::Controls& gpu = *emulator::controls();
  const std::vector<int> numbers{1, 2, 3};
  const std::size_t used = gpu.used;
  Kept tables;
  const auto first = tables.get(0, numbers);
  CHECK(tables.get(0, numbers).data == first.data);
  for (std::size_t key = 1; key <= Kept::most_tables; ++key) tables.get(key, numbers);
  CHECK(gpu.used == used + 2 * first.bytes());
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
