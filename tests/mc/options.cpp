#include <doctest/doctest.h>

#include <atomic>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

Sequential<> three_dropouts(double first, double second, double third) {
  Random random(4);
  return {Linear<>(5, 9, random), Dropout{first},         Linear<>(9, 9, random), Relu{},
          Dropout{second},        Linear<>(9, 8, random), Dropout{third},         Linear<>(8, 2, random)};
}

TEST_CASE("rates for each layer, and the last layers alone, give the network that was built with them") {
  const auto x = noise({3, 5});
  const auto net = three_dropouts(0.1, 0.2, 0.3);
  const auto same = [&](const PredictOptions& options, const Sequential<>& built) {
    return relative_error(sample(net, x, options), sample(built, x)) == 0;
  };
  CHECK(same({.rates = {0.4, 0, 0.5}}, three_dropouts(0.4, 0, 0.5)));
  CHECK(same({.last_layers = 1}, three_dropouts(0, 0, 0.3)));
  CHECK(same({.dropout = 0.5, .last_layers = 2}, three_dropouts(0, 0.5, 0.5)));
  CHECK(same({.rates = {0.4, 0.4, 0.6}, .last_layers = 1}, three_dropouts(0, 0, 0.6)));
  CHECK_THROWS_WITH(predict(net, x, {.rates = {0.1}}), "expected a rate for each of 3 dropout layers, got 1");
  CHECK_THROWS_AS(predict(net, x, {.last_layers = 4}), ArgumentError);
}

/// Passes its input on, and counts the examples that it has seen.
struct CountExamples {
  std::atomic<Index>* count;

  static Shape shape(const Shape& x) { return x; }
  Value<float> forward(const Forward<float, Cpu>& step) const {
    *count += step.shape.batch();
    return step.input(0);
  }
  static void backward(const Backward<float, Cpu>& step) { step.pass_back(0, step.gradient); }
};

TEST_CASE("what comes before the last dropout runs once") {
  std::atomic<Index> count = 0;
  Random random(0);
  const Sequential<> net{Conv1d<>(1, 8, random), ChannelDropout{},
                         [&](const Var<>& x) { return record(CountExamples{&count}, x); }, ChannelDropout{},
                         Conv1d<>(8, 1, random)};
  predict(net, noise({3, 1, 40}), {.passes = 20, .last_layers = 1});
  CHECK(count.exchange(0) == 3);
  predict(net, noise({3, 1, 40}), {.passes = 20});
  CHECK(count == 60);
}

TEST_CASE("a prediction with no active dropout says so") {
  CHECK_THROWS_WITH_AS(predict(three_dropouts(0, 0, 0), noise({1, 5})), doctest::Contains("no dropout is active"),
                       ArgumentError);
}

TEST_CASE("the observer sees each sample once") {
  const auto x = noise({3, 5});
  const auto net = three_dropouts(0.1, 0.2, 0.3);
  const PredictOptions options{.passes = 21, .threads = 3};
  Tensor<float> seen({3 * 21, 2});
  predict(net, x, options, [&](Index example, Index pass, std::span<const float> output) {
    for (const Index i : {0, 1}) seen.example(example * 21 + pass)[i] += output[i];
  });
  CHECK(relative_error(seen, sample(net, x, options)) == 0);
}

TEST_CASE("a prediction can be cancelled between passes") {
  Random random(0);
  const UNet<> net({.channels = 2, .depth = 1}, random);
  std::stop_source source;
  Index passes = 0;
  const auto stop_at_third = [&](Index, Index, std::span<const float>) {
    if (++passes == 3) source.request_stop();
  };
  CHECK_THROWS_AS(predict(net, noise({1, 1, 8, 8}), {.threads = 1, .stop = source.get_token()}, stop_at_third),
                  Cancelled);
  CHECK(passes == 3);
}

TEST_CASE("tensors and Eigen matrices hold the same examples as rows") {
  Eigen::MatrixXf matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  Tensor<float> tensor = to_tensor(matrix);
  CHECK(relative_error(tensor, Tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6})) == 0);
  as_matrix(tensor)(1, 0) = 9;
  CHECK(tensor[3] == 9);
  CHECK(to_tensor(matrix, {1, 1, 2, 3})[1] == 2);
  CHECK_THROWS_AS(to_tensor(matrix, {2, 2}), ShapeError);
}

}  // namespace mcdrop::test
