#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// Dropout at rate 1/2 of factor * x, which has the mean factor * x and the variance (factor * x)^2.
inline Sequential<> dropped_multiple(double factor) {
  return {[=](const Var<>& x) { return x * factor; }, Dropout{0.5}};
}

TEST_CASE("an ensemble splits its variance into that within and that between its members") {
  const std::vector members{dropped_multiple(1), dropped_multiple(2), dropped_multiple(6)};
  const auto result = predict(members, Tensor<float>({1, 1}, {1}), {.passes = 7});
  CHECK(result.mean[0] == Approx(3));
  CHECK(result.within[0] == Approx((1 + 4 + 36) / 3.0));
  CHECK(result.between[0] == Approx((4 + 1 + 9) / 3.0));
  CHECK(result.variance[0] == Approx(55 / 3.0));
  CHECK_THROWS_AS(predict(members, noise({1, 1}), {.passes = 5}), ArgumentError);
  CHECK_THROWS_AS(predict(std::vector<Sequential<>>{}, noise({1, 1})), ArgumentError);
  CHECK_THROWS_AS(predict(std::vector{members[0], Sequential<>{Dropout{}, MaxPool{}}}, noise({1, 1, 4})), ShapeError);
}

TEST_CASE("members that are each sure and disagree have all their uncertainty between them") {
  const std::vector members{dropped_multiple(30), dropped_multiple(-30)};
  const auto result = classify(members, Tensor<float>({1, 1, 2}, {1, 1}), {.passes = 4, .dropout = 0.0});
  CHECK(result.probabilities[0] == Approx(0.5));
  CHECK(result.between[0] == Approx(0.25));
  CHECK(result.within[0] == 0);
  CHECK(result.mutual_information[0] == Approx(std::log(2)));
  CHECK(relative_error(result.volumes, Tensor<float>({1, 4, 2}, {0, 2, 0, 2, 2, 0, 2, 0})) == 0);
}

TEST_CASE("an ensemble's samples and standard error are those of its members") {
  const std::vector members{dropped_multiple(1), dropped_multiple(5)};
  const Tensor<float> x({2, 1}, {1, 10});
  const auto passes = sample(members, x, {.passes = 5, .dropout = 0.0});
  CHECK(relative_error(passes, Tensor<float>({10, 1}, {1, 1, 1, 5, 5, 10, 10, 10, 50, 50})) == 0);
  const auto result = predict(members, x, {.passes = 8000, .masks = Masks::independent});
  CHECK(result.passes[1] == 8000);
  const auto classes = classify(members, x, {.passes = 8000, .masks = Masks::independent});
  CHECK(classes.standard_error[0] == Approx(std::sqrt(classes.within[0] / 8000)));
  CHECK(result.standard_error[0] == Approx(std::sqrt(13.0 / 8000)).epsilon(0.01));
}

TEST_CASE("equal members take masks of their own") {
  const Sequential<> net{Dropout{}, Tanh{}};
  const auto between =
      predict(std::vector{net, net}, noise({1, 50}), {.passes = 6, .masks = Masks::independent}).between;
  CHECK(std::ranges::max(between.values()) > 0.01);
}

}  // namespace mcdrop::test
