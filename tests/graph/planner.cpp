#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"
#include "support/widths.hpp"

namespace mcdrop::test {

/// Channel dropout in front of every kind of reader, and values with two readers.
template <class T, class B>
struct Tangle {
  Random random{3};
  Conv2d<T, B> stem{2, 5, {.kernel = 3, .padding = 1}, random}, wide{5, 20, {.kernel = 5, .padding = 2}, random};
  Conv2d<T, B> inner{25, 5, {.kernel = 3, .padding = 1}, random}, thin{5, 2, random};
  Linear<T, B> hidden{2 * 8 * 9, 24, random}, last{24, 3, random};
  BatchNorm<T, B> norm{20};
  ChannelDropout drop;

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const auto a = drop(relu(stem(x)), pass);
    const auto b = drop(leaky_relu(norm(wide(a), pass), 0.1), pass);
    const auto c = inner(dropout(concatenate(b, a), 0.2, {}));
    const auto d = drop(instance_norm(drop(c, pass) + a), pass) + drop(c, pass);
    const auto e = AveragePool{}(thin(drop(drop(d, pass), pass)));
    return last(drop(relu(hidden(flatten(e))), pass));
  }
};

template <class Net>
Tensor<ScalarOf<Net>> run_pass(const Net& net, const Shape& shape, double rate, Index draw, bool skips) {
  using T = ScalarOf<Net>;
  using B = BackendOf<Net>;
  Graph<T, B> graph;
  graph.output("y", net(graph.input("x", {shape}), {.dropout = rate}));
  const Plan<T, B> plan = prediction_plan(lower(graph), true, skips);
  Workspace<T, Host> workspace;
  Run<T, B> run(plan, workspace);
  const Tensor<T> x = noise<T>(shape);
  run.feed({x.data()});
  run.hoist();
  return download<B>(run.pass({.seed = 5, .first = draw, .examples_per_draw = shape.batch()}));
}

/// At the extreme rates, layers keep all of their channels, or none.
void check_skipping(const auto& exact, const auto& fast, const Shape& shape) {
  for (const double rate : {1e-9, 0.3, 0.5, 0.8, 1 - 1e-9}) {
    for (Index draw = 0; draw < 3; ++draw) {
      INFO("rate ", rate, ", draw ", draw);
      const auto masked = run_pass(exact, shape, rate, draw, false);
      CHECK(relative_error(run_pass(exact, shape, rate, draw, true), masked) < 1e-10);
      for_each_width([&](int) { CHECK(relative_error(run_pass(fast, shape, rate, draw, true), masked) < 1e-4); });
    }
  }
}

TEST_CASE("skipping channels agrees with multiplying by the mask") {
  SUBCASE("in a tangled network") {
    Tangle<double, Reference> exact;
    Tangle<float, Cpu> fast;
    check_skipping(exact, fast, {2, 2, 17, 18});
  }
  SUBCASE("in a U-Net") {
    Random first(1), second(1);
    const UNetOptions options{.channels = 5, .depth = 2};
    check_skipping(UNet<2, double, Reference>(options, first), UNet<>(options, second), {2, 1, 21, 18});
  }
}

TEST_CASE("the plan of a U-Net copies nothing, merges the head, and computes only kept channels after the first") {
  Random random(0);
  const UNet<> net({.channels = 8, .depth = 2}, random);
  const auto planned = prepare(net).planned({{{"x", {{1, 1, 32, 32}}}}});
  Index copies = 0, per_pass = 0, narrowed = 0, measuring = 0;
  for (const auto& node : planned->plan.graph()) {
    copies += node.as<ops::Sum>() != nullptr;
    const auto convolution = ops::PassConvolution::of(node);
    if (!convolution) continue;
    ++per_pass;
    narrowed += convolution->wanted_by.has_value();
    measuring += node.summaries.statistics.has_value();
  }
  CHECK(copies == 0);
  CHECK(per_pass == 9 + 1);  // The first of the blocks' ten is hoisted, and the head's three are merged.
  CHECK(narrowed == 9);
  CHECK(measuring == 9);
}

/// A user's op that says that it is channelwise, but not that it reads views.
struct Twice {
  static Traits traits() { return {.channelwise = true}; }
  static Shape shape(const Shape& x) { return x; }
  static Value<float> forward(const Forward<float, Cpu>& step) {
    REQUIRE(step.input(0).is_plain());
    const auto y = step.allocate();
    Cpu::apply(
        y.shape.size(), [](float& out, float x) { out = 2 * x; }, y.data(), step.data(0));
    return y.value();
  }
  static void backward(const Backward<float, Cpu>& /*step*/) {}
};

TEST_CASE("an op that was promised a plain input gets one, though a dropout of channels follows it") {
  Random random(0);
  const Conv1d<> convolution(4, 9, random);
  const Sequential<> own{ChannelDropout{}, convolution, [](const Var<>& x) { return record(Twice{}, x); },
                         ChannelDropout{}};
  const Sequential<> built_in{ChannelDropout{}, convolution, [](const Var<>& x) { return x * 2.0; }, ChannelDropout{}};
  CHECK(relative_error(sample(own, noise({1, 4, 9}), {.threads = 1}), sample(built_in, noise({1, 4, 9}))) < 1e-6);
}

TEST_CASE("a pending norm keeps a weight that was computed") {
  const auto net = []<class B>(const Var<float, B>& x) {
    const auto weight = x.constant(noise({3}));
    const auto normalised = instance_norm(x, 1e-5, {{exp(weight), square(weight)}});
    return normalised + reshape(tanh(weight) * sigmoid(weight), {3, 1});  // These two would reuse the weight's buffers.
  };
  const auto x = noise({1, 3, 40});
  CHECK(relative_error(evaluate([&](const Var<>& v) { return net(v); }, x),
                       evaluate([&](const Var<float, Reference>& v) { return net(v); }, x)) < 1e-5);
}

TEST_CASE("a tensor that was borrowed first still gets its gradient as a parameter") {
  const Tensor<float> tensor({1, 2}, {3, 5});
  Graph<float, Cpu> graph;
  const auto fixed = graph.borrow(tensor);
  const Plan<float, Cpu> plan = training_plan(mean(fixed * graph.parameter(tensor)));
  Workspace<float, Host> workspace;
  Run<float, Cpu> run(plan, workspace);
  run.forward({});
  CHECK(relative_error(download<Cpu>(backward(run).at(tensor.data())), Tensor<float>({1, 2}, {1.5, 2.5})) == 0);
  CHECK(text(plan) == "%2 = combine %0 %1 (1, 2) hoisted\n%3 = mean %2 () hoisted\n");
}

TEST_CASE("a workspace hands a buffer out again only once it is free") {
  Workspace<float, Host> workspace;
  auto first = workspace.take(100);
  const float* address = first.get();
  CHECK(workspace.take(100).get() != address);
  first.reset();
  CHECK(workspace.take(90).get() == address);
}

}  // namespace mcdrop::test
