// What is particular to the GPU back end. These run on a GPU and on the emulator alike.

#include <cstdlib>
#include <future>
#include <limits>
#include <vector>

#include "backend/tested.hpp"
#include "support/tensors.hpp"

MCDROP_PORTABLE(
    softplus, namespace user {
      struct Softplus {
        float operator()(float x) const { return std::log1p(std::exp(x)); }
        float derivative(float x) const { return 1 / (1 + std::exp(-x)); }
      };
    })

namespace mcdrop::test {

struct HostOnly {
  void operator()(float& y) const { y = 1; }
};

using GpuUNet = UNet<2, float, Cuda>;

inline GpuUNet gpu_unet(const UNetOptions& options) {
  Random random(1);
  return {options, random};
}

TEST_CASE("without a GPU, the error says so" * doctest::skip(!needs_device().data)) {
  CHECK_THROWS_WITH_AS(gpu_unet({}), doctest::Contains("found no NVIDIA GPU"), DeviceError);
}

TEST_CASE("there is a GPU, where MCDROP_REQUIRE_GPU asks for one" * doctest::skip(!std::getenv("MCDROP_REQUIRE_GPU"))) {
  CHECK_NOTHROW(Cuda::open());
}

TEST_CASE("a divisor divides as the operator does") {
  constexpr int most = std::numeric_limits<int>::max();
  Random random(0);
  Index wrong = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const int d = trial < 31 ? 1 << trial : 1 + int(random.below(most >> random.below(31)));
    const cuda::Divisor divisor(d);
    for (const int n : {0, d - 1, d, most / d * d - 1, most / d * d, most, int(random.below(most))}) {
      wrong += n / divisor != n / d || n % divisor != n % d;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("the last thread of the largest grids finds the last position") {
  for (const Index size : {Index{1}, Index{17}, Index{1000}, cuda::max_elements}) {
    const cuda::Grid grid = cuda::make_grid(cuda::max_elements / size, size);
    const cuda::Thread thread(grid, unsigned((cuda::group_count(grid) << grid.lane_bits) - 1));
    CHECK(thread.plane == grid.planes - 1);
    CHECK(thread.end == size);
  }
  CHECK_THROWS_AS(Cuda::Memory::allocate<float>(cuda::max_elements + 1), ShapeError);
}

TEST_CASE("a user's function runs once its source is defined, and otherwise the error says what to do" *
          needs_device()) {
  Cuda::define(portable::softplus);
  const auto softplus = [](const auto& v) { return record(ops::Map<user::Softplus>{}, v[0]); };
  const std::vector inputs{noise({3, 5})};
  const auto expected = differentiate<Reference>(softplus, inputs), actual = differentiate<Cuda>(softplus, inputs);
  CHECK(relative_error(actual.output, expected.output) < 1e-6);
  CHECK(relative_error(actual.gradients[0], expected.gradients[0]) < 1e-6);

  TensorOn<float, Cuda> array({1});
  CHECK_THROWS_WITH_AS(Cuda::apply(1, HostOnly{}, array.data()), doctest::Contains("Cuda::define"), DeviceError);
}

TEST_CASE("stored weights give the reference's mean and variance" * needs_device()) {
  Random random(2);
  const UNet<2, float, Reference> original({.channels = 3, .depth = 1}, random);
  const Archive archive = decode_safetensors(encode_safetensors(state(original)));
  const auto slices = noise({2, 1, 6, 7});

  UNet<2, float, Cuda> net(unet_options(archive), random);
  load_state(net, archive);
  const auto result = predict(net, slices, {.passes = 128, .dropout = 0.5});

  const auto expected = predict(original, slices, {.passes = 128, .dropout = 0.5});
  CHECK(relative_error(result.mean, expected.mean) < 1e-4);
  CHECK(relative_error(result.variance, expected.variance) < 1e-4);
}

TEST_CASE("several threads predict at once" * needs_device()) {
  const auto net = gpu_unet({.channels = 4, .depth = 1});
  const auto mean = [&](std::uint64_t seed) {
    return predict(net, noise({2, 1, 8, 9}), {.passes = 8, .seed = seed}).mean;
  };
  std::vector<std::future<Tensor<float>>> means(3);
  for (std::size_t seed = 0; seed < means.size(); ++seed) means[seed] = std::async(std::launch::async, mean, seed);
  for (std::size_t seed = 0; seed < means.size(); ++seed) CHECK(relative_error(means[seed].get(), mean(seed)) == 0);
}

TEST_CASE("TF32 moves a U-Net's pass by a few percent of its peak at most, and only while it is on" * needs_device()) {
  const auto net = gpu_unet({});
  const auto passes = [&] { return sample(net, noise({1, 1, 64, 64}), {.passes = 1, .dropout = 0.5}); };
  const auto exact = passes();
  Cuda::set_precision(Precision::tf32);
  const double error = relative_error(passes(), exact);
  Cuda::set_precision(Precision::fp32);
  MESSAGE("TF32 differs from fp32 by ", error, " of the peak");
  CHECK(error < 3e-2);
  CHECK(relative_error(passes(), exact) == 0);
}

}  // namespace mcdrop::test
