// Passes in 8 bits. The oracle is the same network in fp32, under the same masks.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

inline doctest::skip needs_vnni() { return {!cpu::multiplies_bytes()}; }

/// The RMS difference between two SD maps, over the RMS of the second.
inline double sd_change(const Tensor<float>& variance, const Tensor<float>& exact) {
  double squares = 0, total = 0;
  for (Index i = 0; i < exact.size(); ++i) {
    squares += std::pow(std::sqrt(variance[i]) - std::sqrt(exact[i]), 2);
    total += exact[i];
  }
  return std::sqrt(squares / total);
}

/// Dropout of elements before PReLU, a residual sum, a strided and a transposed convolution, and a skip connection.
/// Its one dropout of channels gives the totals enough spread for 8 bits.
struct ElementNet {
  Random random{2};
  Conv3d<> stem{1, 16, {.kernel = 3, .padding = 1}, random}, same{16, 16, {.kernel = 3, .padding = 1}, random};
  Conv3d<> down{16, 24, {.kernel = 3, .stride = 2, .padding = 1}, random},
      last{32, 4, {.kernel = 3, .padding = 1}, random};
  ConvTranspose<3> up{24, 16, {.kernel = 3, .stride = 2, .padding = 1, .output_padding = 1}, random};
  Prelu<> bend{16, -0.3F};

  Var<> operator()(const Var<>& x, const Pass& pass) const {
    const auto first = bend(dropout(instance_norm(stem(x)), 0.3, pass));
    const auto second = first + dropout(relu(instance_norm(same(first))), 0.3, pass);
    const auto deep = up(silu(dropout(instance_norm(dropout(down(second), 0.3, pass)), 0.3, pass)));
    const auto skipped = dropout(resize(pool(first, Reduction::maximum, 2), x.shape()), 0.3, pass, Units::channels);
    return tanh(last(concatenate(dropout(deep, 0.3, pass), skipped)));
  }
};

void check_rounded_like_exact(const auto& net, const Tensor<float>& x, PredictOptions options, double limit) {
  const auto rounded = predict(net, x, options);
  options.precision = Precision::fp32;
  const auto exact = predict(net, x, options);
  CHECK(rounded.precision == Precision::int8);
  CHECK(exact.precision == Precision::fp32);
  CHECK(sd_change(rounded.variance, exact.variance) < limit);
  CHECK(sd_change(rounded.variance, exact.variance) > 0);
  const double mean_shift = (as_matrix(rounded.mean) - as_matrix(exact.mean)).norm();
  CHECK(mean_shift < 0.1 * std::sqrt(as_matrix(exact.variance).sum()));
}

TEST_CASE("8 bits move an SD map far less than its sampling noise" * needs_vnni()) {
  CHECK(classify(ElementNet{}, noise({1, 1, 14, 16, 18}), {.passes = 4}).precision == Precision::int8);
  check_rounded_like_exact(ElementNet{}, noise({1, 1, 14, 16, 18}), {.passes = 12}, 0.02);

  Random random(1);
  UNet<> trained({.channels = 16, .depth = 2}, random);
  const auto images =
      evaluate([](const Var<>& x) { return pool(x, Reduction::average, 5, 1) * 5.0; }, noise({8, 1, 68, 68}));
  train(trained, l1_loss, shuffled_batches(images, images, 2), {.epochs = 15, .learning_rate = 0.01});
  check_rounded_like_exact(trained, Tensor<float>({1, 1, 64, 64}, images.example(0)), {.passes = 32, .dropout = 0.5},
                           0.02);
}

TEST_CASE("in 8 bits too, a result depends neither on the threads nor on the rest of the batch" * needs_vnni()) {
  Random random(1);
  const auto check = [](const auto& net, const Tensor<float>& x) {
    const auto all = samples_of(net, x, {.passes = 5, .threads = 1});
    REQUIRE(all.precision == Precision::int8);
    for (const int threads : {2, 3, 7})
      CHECK(relative_error(sample(net, x, {.passes = 5, .threads = threads}), all.outputs) == 0);
    const auto alone = sample(net, Tensor<float>(x.shape().with_batch(1), x.example(1)), {.passes = 5});
    CHECK(std::ranges::equal(alone.values(), all.outputs.values().subspan(alone.size())));
  };
  check(UNet<>({.channels = 16, .depth = 2, .dropout = 0.5}, random), noise({2, 1, 90, 101}));
  check(ElementNet{}, noise({2, 1, 14, 16, 18}));
}

TEST_CASE("a pass that keeps an outlying channel is not rounded, though the checked pass dropped it" * needs_vnni()) {
  Random random(3);
  Conv2d<> first(1, 32, {.kernel = 3, .padding = 1}, random), second(32, 32, {.kernel = 3, .padding = 1}, random);
  first.bias[0] = 1000;
  for (Index k = 0; k < 32; ++k) std::fill_n(second.weight.example(k).begin(), 9, 0.0F);
  const Sequential<> net{first, Relu{}, ChannelDropout{}, second, Relu{}, Conv2d<>(32, 1, random)};
  const auto x = noise({1, 1, 96, 96});
  int rounded_seeds = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const auto exact = predict(net, x, {.passes = 12, .seed = seed, .precision = Precision::fp32});
    const auto chosen = predict(net, x, {.passes = 12, .seed = seed});
    CHECK(sd_change(chosen.variance, exact.variance) < 0.02);
    rounded_seeds += chosen.precision == Precision::int8;
  }
  CHECK(rounded_seeds > 0);
}

TEST_CASE("an output with a large spread does not hide that the others are rounded away") {
  Random random(3);
  Conv2d<> first(1, 32, {.kernel = 3, .padding = 1}, random), second(32, 32, {.kernel = 3, .padding = 1}, random);
  first.bias[0] = 1000;
  for (Index k = 1; k < 32; ++k) std::fill_n(second.weight.example(k).begin(), 9, 0.0F);
  std::fill_n(second.weight.data(), 9, 1.0F);
  const Sequential<> net{first, Relu{}, Dropout{0.3}, second, Relu{}, GlobalAveragePool{}};
  CHECK(predict(net, noise({1, 1, 96, 96}), {.passes = 12}).precision == Precision::fp32);
}

TEST_CASE("a dim region of any shape is not rounded away") {
  Random random(1);
  const ConvOptions same{.kernel = 3, .padding = 1, .bias = false};
  const Sequential<> net{Conv2d<>(1, 32, same, random),  Relu{}, ChannelDropout{0.2},
                         Conv2d<>(32, 32, same, random), Relu{}, ChannelDropout{0.2},
                         Conv2d<>(32, 32, same, random), Tanh{}, Conv2d<>(32, 2, same, random)};
  const auto precision_with = [&](auto is_dim) {
    Tensor<float> x = noise({1, 1, 96, 96});
    for (Index i = 0; i < x.size(); ++i) x[i] *= is_dim(i / 96, i % 96) ? 0.01F : 1;
    return predict(net, x, {.passes = 12}).precision;
  };
  CHECK((precision_with([](Index, Index) { return false; }) == Precision::int8) == cpu::multiplies_bytes());
  CHECK(precision_with([](Index, Index x) { return x > 80; }) == Precision::fp32);
  CHECK(precision_with([](Index y, Index x) { return std::hypot(y - 40, x - 50) < 11; }) == Precision::fp32);
  CHECK(precision_with([](Index y, Index x) { return (x + y) % 48 < 18; }) == Precision::fp32);
}

TEST_CASE("8 bits do not move a total, which dropout of elements gives very little spread") {
  Random random(3);
  const ConvOptions same{.kernel = 3, .padding = 1};
  const Sequential<> net{Conv2d<>(1, 32, same, random),  Relu{}, Dropout{0.3},
                         Conv2d<>(32, 32, same, random), Relu{}, Conv2d<>(32, 4, same, random)};
  const auto x = noise({1, 1, 80, 80});
  const auto totals = [&](const Tensor<float>& passes) -> Eigen::ArrayXXf {  // A row for each channel.
    return Eigen::ArrayXXf::Map(passes.data(), 80 * 80, 4 * 20).colwise().sum().reshaped(4, 20);
  };
  int rounded_seeds = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto chosen = samples_of(net, x, {.passes = 20, .seed = seed});
    const Eigen::ArrayXXf exact = totals(sample(net, x, {.passes = 20, .seed = seed, .precision = Precision::fp32}));
    const Eigen::ArrayXf sd = (exact.colwise() - exact.rowwise().mean()).square().rowwise().mean().sqrt();
    CHECK(((totals(chosen.outputs) - exact).rowwise().mean().abs() / sd).maxCoeff() < 0.15);
    rounded_seeds += chosen.precision == Precision::int8;
  }
  CHECK((rounded_seeds > 0) == cpu::multiplies_bytes());

  // Cancelling the bias of an output that has a bound could take it past that bound.
  const Tensor<float> bounded = sample(Sequential<>{net, Relu{}}, x, {.passes = 20});
  CHECK(as_matrix(bounded).minCoeff() == 0);
}

TEST_CASE("where rounding would show, the passes stay in fp32") {
  Random random(3);
  const ConvOptions same{.kernel = 3, .padding = 1};
  const Sequential<> net{
      Conv2d<>(1, 32, same, random),  Relu{}, ChannelDropout{0.3}, Conv2d<>(32, 32, same, random), Relu{},
      Conv2d<>(32, 32, same, random), Tanh{}};
  const auto stays_exact = [&](const Tensor<float>& x, PredictOptions options) {
    const auto chosen = predict(net, x, options);
    options.precision = Precision::fp32;
    return chosen.precision == Precision::fp32 &&
           relative_error(chosen.variance, predict(net, x, options).variance) < 1e-6;
  };
  Tensor<float> x = noise({1, 1, 80, 80});
  CHECK(stays_exact(x, {.passes = 6}) == !cpu::multiplies_bytes());
  CHECK(stays_exact(x, {.passes = 6, .dropout = 1e-4}));
  CHECK(stays_exact(x, {.passes = 6, .dropout = 0.0}));
  x[3000] = 300;  // One voxel sets the scale, and the others are rounded to a few levels.
  CHECK(stays_exact(x, {.passes = 6}));
  x[3000] = NAN;
  CHECK(predict(net, x, {.passes = 6}).precision == Precision::fp32);
  CHECK_THROWS_AS(predict(net, x, {.precision = Precision::int8}), ArgumentError);
}

}  // namespace mcdrop::test
