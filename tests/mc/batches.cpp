// An example's result does not depend on its batch, wherever a network puts the examples and however often it is
// called.

#include <doctest/doctest.h>

#include <atomic>
#include <future>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

void check_like_one_at_a_time(const auto& net, const Shape& shape) {
  const auto x = noise(shape);
  const auto together = predict(net, x, {.passes = 40});
  for (Index n = 0; n < shape.batch(); ++n) {
    const auto alone =
        predict(net, Tensor<float>(shape.with_batch(1), x.example(n)), {.passes = 40, .threads = 1}).variance;
    CHECK(relative_error(Tensor<float>(alone.shape(), together.variance.example(n)), alone) < 1e-4);
  }
}

TEST_CASE("tokens that are folded into the batch get the masks that they get unfolded") {
  const auto folded = [](const Var<>& x, const Pass& pass) {
    const Shape shape = x.shape();
    return tanh(mean(reshape(dropout(reshape(x, {shape[0] * shape[1], shape[2]}), 0.4, pass), shape), 1));
  };
  const auto unfolded = [](const Var<>& x, const Pass& pass) { return tanh(mean(dropout(x, 0.4, pass), 1)); };
  check_like_one_at_a_time(folded, {4, 6, 3});
  CHECK(relative_error(sample(folded, noise({4, 6, 3})), sample(unfolded, noise({4, 6, 3}))) < 1e-6);
}

TEST_CASE("a network that moves its examples, mixes them, or takes only one, gets one at a time") {
  check_like_one_at_a_time(
      [](const Var<>& x, const Pass& pass) { return tanh(transpose(dropout(transpose(x, 0, 1), 0.4, pass), 0, 1)); },
      {4, 4, 3});
  check_like_one_at_a_time([](const Var<>& x, const Pass& pass) { return tanh(dropout(x - 2.0 * mean(x), 0.4, pass)); },
                           {4, 5});
  check_like_one_at_a_time(
      [](const Var<>& x, const Pass& pass) {
        return tanh(dropout(reshape(x, {1, 6}), 0.4, pass));
      },
      {3, 2, 3});
}

TEST_CASE("a prepared network is traced once for a shape, and serves several threads") {
  Random random(0);
  const UNet<> unet({.channels = 4, .depth = 1}, random);
  std::atomic<int> traces = 0;
  const auto net = prepare([&](const Var<>& x, const Pass& pass) { return ++traces, unet(x, pass); });
  const auto x = noise({1, 1, 12, 10});
  std::vector<std::future<Tensor<float>>> results(6);
  for (std::uint64_t seed = 0; seed < results.size(); ++seed) {
    results[seed] = std::async(std::launch::async, [&, seed] { return predict(net, x, {.seed = seed}).variance; });
  }
  for (std::uint64_t seed = 0; seed < results.size(); ++seed) {
    CHECK(relative_error(results[seed].get(), predict(unet, x, {.seed = seed}).variance) == 0);
  }
  CHECK(traces == 1);
}

}  // namespace mcdrop::test
