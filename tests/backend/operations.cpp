#include "backend/tested.hpp"
#include "support/op_cases.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

void check_against_reference(const Shape& shape, Index outputs) {
  const auto exact = op_cases<Var<double, Reference>>(shape, outputs);
  const auto fast = op_cases<Var<float, Tested>>(shape, outputs);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const auto expected = differentiate<Reference>(exact[i].f, noise_for<double>(exact[i].inputs));
    for_each_variant([&](int variant) {
      INFO(exact[i].name, " on shape ", shape, " to ", outputs, " channels, variant ", variant);
      const auto actual = differentiate<Tested>(fast[i].f, noise_for<float>(fast[i].inputs));
      CHECK(relative_error(actual.output, expected.output) < 5e-5);
      for (std::size_t k = 0; k < expected.gradients.size(); ++k) {
        INFO("gradient ", k);
        CHECK(relative_error(actual.gradients[k], expected.gradients[k]) < 5e-5);
      }
    });
  }
}

TEST_CASE("every op agrees with the reference" * needs_device()) {
  check_against_reference({5, 19}, 7);
  check_against_reference({21, 19}, 11);
  check_against_reference({130, 3}, 2);
  check_against_reference({2, 5, 13}, 9);
  check_against_reference({4, 5, 37}, 18);
  check_against_reference({2, 3, 300}, 2);
  check_against_reference({1, 2, 3, 4, 5}, 3);
  check_against_reference({2, 8, 3, 5, 6}, 8);  // Enough channels for Winograd's scheme on a volume.
  check_against_reference({1, 3, 8, 64}, 4);
  check_against_reference({2, 3, 7, 5}, 9);
  check_against_reference({3, 17, 7, 7}, 19);
  check_against_reference({1, 2, 10, 331}, 3);  // Blocks that start and end inside a row.
  check_against_reference({41, 2, 3, 5}, 2);    // Many examples in one vector.
}

TEST_CASE("every op agrees with the reference at random sizes" * needs_device()) {
  Random random(2);
  for (int trial = 0; trial < 10; ++trial) {
    const Shape shape{1 + random.below(3), 1 + random.below(6), 3 + random.below(20), 3 + random.below(40)};
    check_against_reference(shape, 2 + random.below(9));
  }
}

TEST_CASE("work that is split over threads gives what one thread gives" * doctest::skip(!std::same_as<Tested, Cpu>)) {
  for (const Shape& shape : {Shape{2, 12, 61, 83}, Shape{33, 24, 130}}) {
    for (const auto& op : op_cases<Var<float, Tested>>(shape, 20)) {
      INFO(op.name, " on shape ", shape);
      const auto on = [&](int threads) {
        const Tested::ThreadLimit limit(threads);
        return differentiate<Tested>(op.f, noise_for<float>(op.inputs));
      };
      const auto one = on(1), three = on(3);
      CHECK(relative_error(three.output, one.output) < 1e-5);
      for (std::size_t k = 0; k < one.gradients.size(); ++k)
        CHECK(relative_error(three.gradients[k], one.gradients[k]) < 1e-5);
    }
  }
}

TEST_CASE("a pooled average does not drift over a large window" * needs_device()) {
  const Tensor<float> flat({2, 2, 320, 320}, std::vector<float>(4 * 320 * 320, 0.3F));
  const auto global = [](const Var<float, Tested>& x) { return GlobalAveragePool{}(x); };
  const auto nearly_global = [](const Var<float, Tested>& x) { return pool(x, Reduction::average, 319); };
  for (const Tensor<float>& means : {evaluate(global, flat), evaluate(nearly_global, flat)}) {
    for (const float mean : means.values()) CHECK(std::abs(mean - 0.3F) < 3e-5);
  }
}

TEST_CASE("a maximum is NaN wherever in its window a NaN lies" * needs_device()) {
  for (const Index place : {0, 1, 37, 70, 71, 139}) {
    auto x = noise({1, 1, 2, 70});
    x[place] = NAN;
    CHECK(std::isnan(evaluate(AnyLayer<float, Tested>(MaxPool{}), x)[place % 70 / 2]));
    CHECK(std::isnan(evaluate(AnyLayer<float, Tested>(AdaptiveMaxPool{}), x)[0]));
  }
}

TEST_CASE("a channel's statistics survive a mean far above its spread" * needs_device()) {
  auto x = noise({1, 1, 150, 150});
  for (float& value : x.values()) value = std::round(value * 8) / 8;
  auto shifted = x;
  for (float& value : shifted.values()) value += 4096;
  const auto norm = [](const Var<float, Tested>& input) { return instance_norm(input); };
  CHECK(relative_error(evaluate(norm, shifted), evaluate(norm, x)) < 2e-4);
}

}  // namespace mcdrop::test
