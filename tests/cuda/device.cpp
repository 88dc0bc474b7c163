// What is particular to the GPU back end. These run on a GPU and on the emulator alike.

#include <future>
#include <limits>
#include <vector>

#include "backend/tested.hpp"
#include "cuda/setting.hpp"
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

TEST_CASE("without a GPU, the error says so" * doctest::test_suite("no device")) {
  CHECK_THROWS_WITH_AS(gpu_unet({}), doctest::Contains("found no NVIDIA GPU"), DeviceError);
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

  const FillingSetting in_batches(cuda::max_elements);
  const auto batched = predict(net, slices, {.passes = 128, .dropout = 0.5});
  CHECK(relative_error(batched.mean, expected.mean) < 1e-4);
  CHECK(relative_error(batched.variance, expected.variance) < 1e-4);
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

/// Checks that TF32 changes the result, but not by much. The lower bound fails if TF32 is never used, since two fp32
/// algorithms would differ by less.
void check_tf32(const char* name, const auto& compute) {
  const Tensor<float> exact = compute();
  {
    const PrecisionSetting tf32(Precision::tf32);
    const double error = relative_error(compute(), exact);
    MESSAGE(doctest::String(name), " in TF32 differs from fp32 by ", error, " of the peak");
    if (Cuda::precision() == Precision::tf32) CHECK(error > 5e-5);
    CHECK(error < 3e-2);
  }
  CHECK(relative_error(compute(), exact) == 0);
}

TEST_CASE("TF32 moves a result, by a few percent of its peak at most, and only while it is on" * needs_device()) {
  const auto net = gpu_unet({});
  check_tf32("A U-Net's pass", [&] { return sample(net, noise({1, 1, 64, 64}), {.passes = 1, .dropout = 0.5}); });
  Random random(1);
  const Linear<float, Cuda> layer(256, 256, random);
  check_tf32("A linear layer", [&] { return evaluate(layer, noise({256, 256})); });
}

TEST_CASE("a GPU refuses the precisions that it does not have") {
  for (const Precision precision : {Precision::int8, Precision::automatic}) {
    CHECK_THROWS_WITH_AS(Cuda::set_precision(precision), doctest::Contains("expected the precision fp32 or tf32"),
                         ArgumentError);
  }
}

/// Dropped channels in front of and behind convolutions with groups, in both directions.
template <class T, class B>
struct GroupedNet {
  static TensorOn<T, B> weights(const Shape& shape) { return {shape, noise<T>(shape).values()}; }

  Random random{3};
  Conv2d<T, B> spread{2, 12, random};
  TensorOn<T, B> grouped = weights({18, 4, 3, 3}), bias = weights({18}), growing = weights({18, 2, 2, 2}),
                 slopes = weights({18});
  ChannelDropout drop;

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const auto wide = drop(leaky_relu(spread(x), -2), pass);
    const auto mixed = convolve(wide, x.parameter(grouped), x.parameter(bias), 1, 2, 2, 3);
    const auto hidden = drop(prelu(instance_norm(mixed), x.parameter(slopes)), pass);
    return drop(convolve_transposed(gelu(hidden), x.parameter(growing), {}, 2, 0, 0, 1, 6), pass);
  }
};

TEST_CASE("groups give the reference's passes, with channels skipped or with passes in batches" * needs_device()) {
  for (const double rate : {0.5, 1 - 1e-9}) {
    const PredictOptions options{.passes = 12, .dropout = rate, .masks = Masks::independent};
    const auto expected = sample(GroupedNet<double, Reference>{}, noise<double>({2, 2, 5, 6}), options);
    for (const Index filling : {Index{0}, cuda::max_elements}) {
      const FillingSetting setting(filling);
      CHECK(relative_error(sample(GroupedNet<float, Cuda>{}, noise({2, 2, 5, 6}), options), expected) < 1e-5);
    }
  }
}

}  // namespace mcdrop::test
