// The planner on random graphs. The oracle is the reference back end, running each as written.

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

const std::vector<Shape> random_graph_inputs{{2, 3, 29}, {2, 3, 12, 19}, {1, 2, 5, 6, 7}};

TEST_CASE("planned random graphs give the passes of the reference") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const Shape& shape = random_graph_inputs[seed % random_graph_inputs.size()];
    INFO("graph ", seed, " on shape ", shape);
    const PredictOptions options{.passes = 3, .seed = seed};
    const auto expected = sample(RandomGraph<double, Reference>{seed}, noise<double>(shape), options);
    CHECK(relative_error(sample(RandomGraph<float, Cpu>{seed}, noise(shape), options), expected) < 1e-4);
  }
}

/// The Euclidean norm of the difference, relative to that of `expected`.
double relative_rms(const Tensor<float>& actual, const Tensor<float>& expected) {
  return (as_matrix(actual) - as_matrix(expected)).norm() / std::max(as_matrix(expected).norm(), 1e-30F);
}

// It runs the plans themselves, since a prediction would notice a wrong one and quietly fall back to fp32.
TEST_CASE("random graphs in 8 bits give nearly the passes of fp32" * doctest::skip(!cpu::multiplies_bytes())) {
  int rounded_graphs = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const auto x = noise(random_graph_inputs[seed % random_graph_inputs.size()].with_batch(1));
    INFO("graph ", seed, " on shape ", x.shape());
    const auto planned = prepare(RandomGraph<float, Cpu>{seed}).planned({{{"x", {x.shape()}}}});
    if (rounded_products(planned->rounded->graph()) == 0) continue;
    ++rounded_graphs;
    Workspace<float, Host> workspace;
    const auto pass = [&](bool rounds) {
      Run<float, Cpu> run(rounds ? *planned->rounded : planned->plan, workspace);
      run.feed({x.data()});
      run.hoist();
      return download<Cpu>(run.pass({.seed = seed}));
    };
    CHECK(relative_rms(pass(true), pass(false)) < 0.05);
  }
  CHECK(rounded_graphs > 100);
}

/// A dropout, and then a few of the ops that the closed form follows, or must give up at.
Var<> random_tail(const Var<>& input, const Pass& pass, std::uint64_t seed) {
  Random random(seed);
  const auto fixed = [&](const Shape& shape) { return input.constant(noise(shape, random.bits())); };
  const auto convolved = [&](const Var<>& x, Index kernel) {
    const Shape shape = x.shape().with_batch(1 + random.below(4)).with_extent({kernel, kernel, kernel});
    return convolve(x, fixed(shape), fixed({shape[0]}), 1, kernel / 2);
  };
  const std::vector<std::function<Var<>(const Var<>&)>> ops{
      [&](const Var<>& x) { return convolved(x, 1); },
      [&](const Var<>& x) { return convolved(x, 3); },
      [&](const Var<>& x) { return leaky_relu(x, -0.3); },
      [&](const Var<>& x) { return 1.5 - x / 3.0; },
      [&](const Var<>& x) { return x + fixed(x.shape().with_batch(1)); },
      [&](const Var<>& x) { return x + x; },
      [&](const Var<>& x) { return x.shape().rank() > 2 ? pool(x, Reduction::average, 3, 1, 1) : x; },
      [&](const Var<>& x) { return x.shape().rank() > 2 ? pad(x, 1, 0, Padding::replicate) : x; },
      [&](const Var<>& x) { return sum(x, -1); },
      [&](const Var<>& x) { return flatten(x); },
      [&](const Var<>& x) {
        return linear(x, fixed({3, x.shape()[x.shape().rank() - 1]}));
      },
      [&](const Var<>& x) {
        const Shape each{x.shape().channels()};
        return frozen_batch_norm<Var<>>(x, fixed(each), square(fixed(each)), 0.5, {fixed(each), fixed(each)});
      },
  };
  Var<> x = dropout(input, 0.4, pass, seed % 2 == 0 ? Units::elements : Units::channels);
  for (Index steps = 1 + random.below(4); steps > 0; --steps) x = ops[random.below(std::ssize(ops))](x);
  return x;
}

TEST_CASE("after random tails, the closed form has the moments that sampling finds") {
  int closed_forms = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    INFO("tail ", seed);
    const auto net = prepare([seed](const Var<>& x, const Pass& pass) { return random_tail(x, pass, seed); });
    const auto x = noise(seed % 4 < 2 ? Shape{2, 3, 6} : Shape{2, 3, 4, 3});
    if (!net.planned({.inputs = {{"x", {x.shape().with_batch(1)}}}, .closed_form = true})->closed_form) continue;
    ++closed_forms;
    const auto closed = predict(net, x, {.passes = 2});
    const auto sampled = predict(net, x, {.passes = 8000, .masks = Masks::independent, .threads = 1});
    CHECK(relative_rms(closed.mean, sampled.mean) < 0.06);
    CHECK(relative_rms(closed.variance, sampled.variance) < 0.06);
  }
  CHECK(closed_forms > 50);
}

}  // namespace mcdrop::test
