// Transformers, recurrent layers and MLPs on the CPU's row kernels. The oracle is the reference back end, on which they
// are lowered to simple ops, and for 8 bits the same network in fp32 under the same masks.

#include <doctest/doctest.h>

#include "mcdrop/graph/ops/recurrent.hpp"
#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"
#include "support/widths.hpp"

namespace mcdrop::test::rows {

template <Variable V>
V mixed(const V& x, Index outputs, std::uint64_t seed, bool inputs_first = false) {
  const Index inputs = x.shape()[x.shape().rank() - 1];
  const V weight = x.constant(noise(inputs_first ? Shape{inputs, outputs} : Shape{outputs, inputs}, seed));
  return linear(x, weight / std::sqrt(inputs), x.constant(noise({outputs}, seed + 1)), {inputs_first});
}

/// Two blocks on (1, tokens, width). A token whose first feature is negative is padding.
template <class B>
struct Encoder {
  using V = Var<float, B>;
  Index heads;
  bool reads_first_token;

  V operator()(const V& x, const Pass& pass) const {
    const Shape shape = x.shape(), by_head{1, shape[1], heads, shape[2] / heads};
    const V bias = clamp(reshape(slice(x, 2, 0, 1), {1, 1, 1, shape[1]}) * 1e36, -1e35, 0);
    V hidden = dropout(x, 0.1, pass);
    for (std::uint64_t seed = 0; seed < 40; seed += 20) {
      const auto part = [&](int i) { return transpose(reshape(mixed(hidden, shape[2], seed + 2 * i), by_head), 1, 2); };
      const V query = part(0), key = part(1), value = part(2);
      const V attended =
          reshape(transpose(attention(query, key, value, pass, {.dropout = 0.1, .bias = bias}), 1, 2), shape);
      hidden = layer_norm(hidden + dropout(mixed(attended, shape[2], seed + 8), 0.1, pass), 1);
      hidden = dropout(mixed(gelu(mixed(hidden, 2 * shape[2] + 1, seed + 10, true)), shape[2], seed + 12), 0.1, pass) +
               hidden;
    }
    return reads_first_token ? tanh(mixed(flatten(channels(hidden, 0, 1)), 7, 50) * 0.1) : hidden;
  }
};

template <class B>
struct Sequence {
  using V = Var<float, B>;
  ops::Recurrent layer;
  Index width;

  V operator()(const V& x, const Pass& pass) const {
    const Index gates = layer.gates() * width;
    const V shares = mixed(dropout(x, 0.2, pass), gates, 1),
            weight = x.constant(noise({gates, width}, 3)) / std::sqrt(2 * width);
    return record(layer, shares, x.constant(noise({1, layer.cell == Cell::lstm ? 2 * width : width}, 4)), weight,
                  x.constant(noise({gates}, 5)));
  }
};

template <class B>
struct Perceptron {
  using V = Var<float, B>;
  Index width, outputs;
  double rate;
  Units units = Units::elements;

  V operator()(const V& x, const Pass& pass) const {
    const V first = dropout(relu(mixed(x, width, 1)), rate, pass, units);
    const V second = dropout(leaky_relu(mixed(first, width + 9, 3, true), 0.1), rate, pass, units);
    return mixed(dropout(tanh(mixed(second, 140, 5)), rate, pass, units), outputs, 7);
  }
};

/// Sentences with padding anywhere but at their first token.
inline Tensor<float> sentences(const Shape& shape) {
  Tensor<float> x = noise(shape);
  for (Index n = 0; n < shape[0]; ++n) x.example(n)[0] = 1;
  return x;
}

TEST_CASE("the row kernels give the passes of the simple ops, at odd sizes and every width") {
  Random random(0);
  for (int trial = 0; trial < 8; ++trial) {
    const PredictOptions options{.passes = 3, .precision = Precision::fp32, .share_masks = trial % 4 < 2};
    const Index heads = 1 + random.below(3), width = 1 + random.below(40);
    const auto x = sentences({1 + random.below(3), 1 + random.below(37), heads * (2 + random.below(20))});
    const ops::Recurrent layer{static_cast<Cell>(trial % 4), trial % 3 == 0, trial > 3};
    const auto encoded = sample(Encoder<Reference>{heads, trial % 2 == 0}, x, options),
               swept = sample(Sequence<Reference>{layer, width}, x, options);
    for_each_width([&](int) {
      CHECK(relative_error(sample(Encoder<Cpu>{heads, trial % 2 == 0}, x, options), encoded) < 1e-4);
      CHECK(relative_error(sample(Sequence<Cpu>{layer, width}, x, options), swept) < 1e-4);
    });
  }
}

TEST_CASE("an MLP on many rows gives the passes and the moments of the simple ops, even if a mask keeps nothing") {
  Random random(1);
  for (int trial = 0; trial < 6; ++trial) {
    const PredictOptions options{.passes = 4, .precision = Precision::fp32, .share_masks = trial != 1};
    const Index width = trial == 0 ? 2 : 1 + random.below(70), outputs = 1 + 2 * trial;
    const double rate = trial == 0 ? 0.9 : random.uniform(0.05, 0.6);
    const Units units = trial == 2 ? Units::channels : Units::elements;
    const Tensor<float> x = noise({trial == 3 ? 20 : 500 + random.below(50), 5});
    const Perceptron<Reference> plain{width, outputs, rate, units};
    const auto passes = sample(plain, x, options);
    const auto moments = predict(plain, x, options);
    for_each_width([&](int) {
      const Perceptron<Cpu> net{width, outputs, rate, units};
      CHECK(relative_error(sample(net, x, options), passes) < 1e-5);
      const auto own = predict(net, x, options);
      CHECK(relative_error(own.mean, moments.mean) < 1e-5);
      CHECK(relative_error(own.variance, moments.variance) < 1e-4);
    });
  }
}

TEST_CASE("an MLP whose rows share their masks writes out no dropout") {
  const auto dropouts = [](const BatchSize& batch) {
    const auto planned = prepare(Perceptron<Cpu>{30, 1, 0.2})
                             .planned({.inputs = {{"input", {{1, 5}}}}, .closed_form = true, .batch = batch});
    return std::ranges::count_if(planned->plan.graph(),
                                 [](const auto& node) { return node.template as<ops::Dropout>() != nullptr; });
  };
  CHECK(dropouts({.examples = 100}) == 0);
  CHECK(dropouts({.examples = 100, .own_masks = true}) == 2);
}

TEST_CASE("an encoder is planned with no copy, and needs only the first token of its last block, and no padding") {
  const auto planned = prepare(Encoder<Cpu>{2, true}).planned({{{"input", {{1, 3, 4}}}}});
  const auto& graph = planned->plan.graph();
  CHECK(std::ranges::none_of(graph, [](const auto& node) { return node.template as<ops::Permute>() != nullptr; }));
  const Tensor<float> x({1, 3, 4}, {1, 0, 0, 0, -1, 0, 0, 0, 1, 0, 0, 0});
  Workspace<float, Host> workspace;
  Run<float, Cpu> run(planned->plan, workspace);
  run.feed({x.data()});
  run.hoist();
  const auto needed = needed_rows(graph, run.state().values);
  std::vector<NeededParts> of_attention;
  for (Index i = 0; i < graph.size(); ++i) {
    if (graph[i].as<ops::Heads>()) of_attention.push_back(needed[i]);
  }
  CHECK(of_attention == std::vector<NeededParts>{{1, 0, 1}, {1, 0, 0}});
}

bool rounds_rows() { return cpu::multiplies_bytes() || cpu::multiplies_small_bytes(); }

void check_deviations(const auto& network, const Tensor<float>& x) {
  const auto net = prepare(network);
  const auto exact = predict(net, x, {.passes = 20, .precision = Precision::fp32});
  for_each_width([&](int) {
    const auto rounded = predict(net, x, {.passes = 20});
    CHECK((rounded.precision == Precision::int8) == rounds_rows());
    const double spread = std::sqrt(as_matrix(exact.variance).sum());
    CHECK((as_matrix(rounded.mean) - as_matrix(exact.mean)).norm() < 0.03 * spread);
    CHECK((as_matrix(rounded.variance).cwiseSqrt() - as_matrix(exact.variance).cwiseSqrt()).norm() < 0.02 * spread);
  });
  const auto all = sample(net, x, {.passes = 9, .threads = 1});
  const auto last =
      sample(net, Tensor<float>(x.shape().with_batch(1), x.example(x.shape()[0] - 1)), {.passes = 9, .threads = 3});
  CHECK(std::ranges::equal(last.values(), all.values().last(last.size())));
}

TEST_CASE("deviations in 8 bits stay far below the spread, whatever the threads and the rest of the batch") {
  check_deviations(Encoder<Cpu>{2, false}, sentences({3, 11, 100}));
  check_deviations(Encoder<Cpu>{2, true}, sentences({3, 11, 100}));
  check_deviations(Encoder<Cpu>{3, false}, sentences({2, 75, 96}));  // Heads of 32 features may attend in bfloat16.
  check_deviations(Sequence<Cpu>{{Cell::lstm}, 70}, noise({5, 12, 66}));
}

TEST_CASE("an outlying feature that all passes share does not stop 8 bits, even at a low rate") {
  const auto net = [](const Var<>& x, const Pass& pass) {
    const Var<> shifted = dropout(mixed(x, 500, 1), 0.01, pass) + pow(x.constant(noise({500}, 3)), 6) * 10.0;
    return tanh(mixed(shifted, 500, 5) * 0.001);
  };
  check_deviations(net, noise({2, 8}));
}

TEST_CASE("an example whose dim outputs would be rounded away stays in fp32, and the others do not") {
  // Each half of the outputs reads its own half of the inputs.
  Tensor<float> weight = noise({512, 512}), x = noise({2, 512}, 2);
  for (Index i = 0; i < weight.size(); ++i) weight[i] *= i / 512 / 256 == i % 512 / 256 ? 0.01F : 0;
  for (Index i = 0; i < 256; ++i) x[i] *= 1e-3F;
  const auto net = [&](const Var<>& v, const Pass& pass) {
    return tanh(linear(dropout(v, 0.2, pass), v.parameter(weight)));
  };
  const auto chosen = predict(net, x, {.passes = 12}),
             exact = predict(net, x, {.passes = 12, .precision = Precision::fp32});
  CHECK(std::ranges::equal(chosen.mean.example(0), exact.mean.example(0),
                           [](float a, float b) { return std::abs(a - b) < 1e-8; }));
  CHECK(std::ranges::equal(chosen.mean.example(1), exact.mean.example(1)) == !rounds_rows());
  x[600] = NAN;
  CHECK(predict(net, x, {.passes = 12}).precision == Precision::fp32);
}

}  // namespace mcdrop::test::rows
