#include <doctest/doctest.h>

#include <set>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// y = 2 a - 3 b + 1
Batches<float> plane_data(Index count, std::uint64_t seed) {
  const auto x = noise({count, 2}, seed);
  Tensor<float> y({count, 1});
  for (Index i = 0; i < count; ++i) y[i] = 2 * x[2 * i] - 3 * x[2 * i + 1] + 1;
  return shuffled_batches(x, y, 16);
}

TEST_CASE("training finds the coefficients of a plane, and reports every step") {
  Random random(0);
  Linear<> net(2, 1, random);
  std::vector<Progress> reports;
  const auto history =
      train(net, l1_loss, plane_data(100, 1), plane_data(20, 2),
            {.epochs = 40, .learning_rate = 0.1, .progress = [&](const Progress& p) { reports.push_back(p); }});
  CHECK(relative_error(net.weight, Tensor<float>({1, 2}, {2, -3})) < 1e-3);
  CHECK(net.bias[0] == Approx(1).epsilon(1e-3));
  REQUIRE(history.size() == 40);
  CHECK(history.front().training > 1);
  CHECK(history.back().validation.value() < 0.01);
  REQUIRE(reports.size() == 40 * 7);
  for (const Progress& report : reports) CHECK(report.validation_loss.has_value() == (report.step == 7));
}

TEST_CASE("without validation data there is no validation loss") {
  Random random(0);
  Linear<> net(2, 1, random);
  CHECK(!train(net, squared_loss, plane_data(10, 1), {.epochs = 1}).front().validation);
}

TEST_CASE("a loss that is not finite stops the training before it reaches the weights") {
  Random random(0);
  Linear<> net(1, 1, random);
  const float before = net.weight[0];
  const Tensor<float> x({1, 1}, {NAN});
  CHECK_THROWS_AS(train(net, squared_loss, shuffled_batches(x, x, 1), {}), Error);
  CHECK(net.weight[0] == before);
}

struct Forgetful {
  Linear<> listed, forgotten;

  Var<> operator()(const Var<>& x) const { return forgotten(listed(x)); }
  static void visit(auto& self, auto&& visitor) { visitor("listed", self.listed); }
};

TEST_CASE("a network whose visit leaves out a layer is refused") {
  Random random(0);
  Forgetful net{{2, 2, random}, {2, 1, random}};
  CHECK_THROWS_WITH(train(net, l1_loss, plane_data(4, 1), {}), doctest::Contains("4 parameter tensors"));
}

TEST_CASE("an epoch holds each example once, in batches of one shape and in an order of its own") {
  std::vector<Shape> shapes;
  shapes.reserve(23);
  for (Index i = 0; i < 23; ++i) shapes.push_back({1, 1, 1 + i % 3});
  const auto example = [&](Index i) {
    return Batch<float>{Tensor<float>(shapes[i]), Tensor<float>({1, 1}, {static_cast<float>(i)})};
  };
  const auto batches = shuffled_batches(shapes, example, 4, 1);
  const auto order = [&](Index epoch) {
    std::vector<Index> examples;
    for (Index step = 0; step < batches.count; ++step) {
      const auto batch = batches.at(epoch, step);
      for (const float label : batch.target.values()) {
        examples.push_back(static_cast<Index>(label));
        CHECK(batch.input.shape().with_batch(1) == shapes[examples.back()]);
      }
    }
    return examples;
  };
  const auto first = order(0), second = order(1);
  CHECK(batches.count == 6);
  CHECK(second.size() == 23);
  CHECK(std::set(second.begin(), second.end()).size() == 23);
  CHECK(first != second);
  CHECK(first == order(0));
}

TEST_CASE("the cosine schedule warms up, peaks and ends at zero") {
  const Schedule schedule = cosine_decay(0.2);
  CHECK(schedule(0.1) == Approx(0.5));
  CHECK(schedule(0.2) == Approx(1));
  CHECK(schedule(0.6) == Approx(0.5));
  CHECK(schedule(1) == Approx(0));
}

}  // namespace mcdrop::test
