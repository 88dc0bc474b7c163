// The planner on graphs that nobody designed. The oracle is the reference back end, running each as written.

#include <doctest/doctest.h>

#include <functional>
#include <vector>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// A seed's network, the same for every scalar type and back end. Each op reads values that were made before it.
template <class T, class B>
struct RandomGraph {
  using V = Var<T, B>;

  std::uint64_t seed;

  V operator()(const V& input, const Pass& pass) const {
    Random random(seed);
    std::vector<V> values{input};
    const auto fixed = [&](const Shape& shape) { return input.constant(noise<T>(shape, random.bits())); };
    const auto other_like = [&](const V& x) { return resize(values[random.below(std::ssize(values))], x.shape()); };
    const auto convolved = [&](const V& x, Index outputs, Index kernel) {
      const Shape shape = x.shape().with_batch(outputs).with_extent({kernel, kernel, kernel});
      const V weight = fixed(shape) * (1 / std::sqrt(static_cast<double>(shape.example_size())));
      return convolve(x, weight, fixed({outputs}), 1, kernel / 2);
    };
    const std::vector<std::function<V(const V&)>> ops{
        [&](const V& x) { return convolved(x, 1 + random.below(9), 3); },
        [&](const V& x) { return convolved(x, 1 + random.below(9), 1); },
        [&](const V& x) { return dropout(x, 0.5, pass, Units::channels); },
        [&](const V& x) { return dropout(x, 0.2, pass, Units::channels); },
        [&](const V& x) { return dropout(x, 0.3, pass); },
        [&](const V& x) { return relu(x); },
        [&](const V& x) { return leaky_relu(x, 0.2); },
        [&](const V& x) { return prelu(x, fixed({x.shape().channels()})); },
        [&](const V& x) { return tanh(x); },
        [&](const V& x) { return sigmoid(x); },
        [&](const V& x) { return group_norm(x, x.shape().channels() % 2 == 0 ? 2 : 1, 0.1); },
        [&](const V& x) {
          const Shape each{x.shape().channels()};
          return frozen_batch_norm<V>(x, fixed(each), square(fixed(each)), 0.5, {fixed(each), fixed(each)});
        },
        [&](const V& x) { return pad(x, 1, 0, Padding::replicate); },
        [&](const V& x) { return x * channels(other_like(x), 0, 1); },
        [&](const V& x) { return instance_norm(x, 0.1); },
        [&](const V& x) { return pool(x, Reduction::maximum, 3, 1 + random.below(2), 1); },
        [&](const V& x) { return concatenate(x, other_like(x)); },
        [&](const V& x) { return channels(x, x.shape().channels() / 3, (x.shape().channels() + 1) / 2); },
        [&](const V& x) { return x + convolved(other_like(x), x.shape().channels(), 1); },
    };
    for (int step = 0; step < 14; ++step) values.push_back(ops[random.below(std::ssize(ops))](V(values.back())));
    return concatenate(values.back(), other_like(values.back()));
  }
};

TEST_CASE("planned random graphs give the passes of the reference") {
  const std::vector<Shape> shapes{{2, 3, 29}, {2, 3, 12, 19}, {1, 2, 5, 6, 7}};
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const Shape& shape = shapes[seed % shapes.size()];
    INFO("graph ", seed, " on shape ", shape);
    const PredictOptions options{.passes = 3, .seed = seed};
    const auto expected = sample(RandomGraph<double, Reference>{seed}, noise<double>(shape), options);
    CHECK(relative_error(sample(RandomGraph<float, Cpu>{seed}, noise(shape), options), expected) < 1e-4);
  }
}

}  // namespace mcdrop::test
