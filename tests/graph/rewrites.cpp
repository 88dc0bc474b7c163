// Each rewrite by itself, on a graph that is small enough to read. The random graphs show that they keep the results.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test::rewrites {

using Ops = std::vector<std::string>;

template <class Build>
Graph<float, Cpu> graph_of(const Shape& input, Build build) {
  Graph<float, Cpu> graph;
  graph.set_examples(1);
  graph.output("y", build(graph.input("x", {input})));
  return graph;
}

Ops ops_of(const Graph<float, Cpu>& graph) {
  Ops names;
  for (const auto& node : graph) {
    if (node.op) names.push_back(node.op->name());
  }
  return names;
}

Var<> convolved(const Var<>& x, Index outputs, Index kernel = 3) {
  return convolve(x, x.constant(noise({outputs, x.shape().channels(), kernel})), {}, 1, kernel / 2);
}

Var<> without_channels(const Var<>& x) { return dropout(x, 0.5, {}, Units::channels); }

TEST_CASE("a graph prints its inputs and ops with their types and stages, and prune drops what no output needs") {
  Graph<float, Cpu> graph;
  const Var<> ids = graph.input("ids", {{1, 2}, Element::integer}), unused = tanh(ids);
  graph.output("y", dropout(linear(ids, unused.constant(noise({3, 2}))), 0.5, {}));
  CHECK(text(prune(graph)) ==
        "%0 = input ids (1, 2) integer\n%2 = linear %0 %1 (1, 3) hoisted\n%3 = dropout %2 (1, 3)\n");
}

TEST_CASE("lower leaves a whole op only if it is asked to and the back end has a kernel for it") {
  const auto graph =
      graph_of({1, 4, 6}, [](const Var<>& x) { return layer_norm(attention(x, x, x, {}, {.dropout = 0.1}), 1); });
  CHECK(ops_of(graph) == Ops{"attention", "layer_norm"});
  CHECK(ops_of(lower(graph, true)) == Ops{"map", "matmul", "softmax", "dropout", "matmul", "layer_norm"});
  CHECK(std::ranges::none_of(lower(graph), [](const auto& node) { return node.op && node.op->is_whole(); }));
}

TEST_CASE("merge_linear_maps joins convolutions only where nothing else reads the first") {
  const auto merged = [](bool read_twice) {
    return ops_of(prune(fold_constants(merge_linear_maps(graph_of({1, 4, 50}, [&](const Var<>& x) {
      const Var<> first = convolved(x, 4), second = convolved(first, 4, 1);
      return read_twice ? first + second : second;
    })))));
  };
  CHECK(merged(false) == Ops{"convolve"});
  CHECK(merged(true) == Ops{"convolve", "convolve", "sum"});
}

TEST_CASE("cancel_permutes leaves only a permutation that moves elements and is not undone") {
  const auto left = [](const Shape& shape, const std::vector<Index>& second) {
    return ops_of(cancel_permutes(graph_of(shape, [&](const Var<>& x) {
      return permute(permute(x, {0, 2, 3, 1}), second);
    })));
  };
  CHECK(left({1, 2, 3, 4}, {0, 3, 1, 2}).empty());
  CHECK(left({1, 1, 3, 4}, {0, 2, 1, 3}) == Ops{"reshape", "permute"});
  CHECK(left({1, 2, 2, 2}, {0, 2, 3, 1}) == Ops{"permute", "permute"});
}

TEST_CASE("fuse_linear_layers takes in an activation, and a dropout, a sum and a norm, that nothing else reads") {
  KeptWeights kept;
  const auto fused = [&](bool read_twice) {
    const auto graph = graph_of({1, 4}, [&](const Var<>& x) {
      const Var<> first = linear(x, x.constant(noise({4, 4}))),
                  second = dropout(linear(relu(first), x.constant(noise({4, 4}))), 0.5, {});
      return layer_norm(second + (read_twice ? first : x), 1);
    });
    return ops_of(fuse_linear_layers(lower(graph, true), kept));
  };
  CHECK(fused(false) == Ops{"dense", "dense", "residual"});
  CHECK(fused(true) == Ops{"dense", "leaky_relu", "dense", "residual"});
}

TEST_CASE("fold_constants computes what follows from the weights alone") {
  const auto folded = fold_constants(graph_of({1, 2}, [](const Var<>& x) {
    return x * relu(x.constant(Tensor<float>({1, 2}, {-1, 2})) * 3.0);
  }));
  REQUIRE(ops_of(folded) == Ops{"combine"});
  const float* factors = folded[folded.output().inputs[1]].data.get();
  CHECK((factors[0] == 0 && factors[1] == 6));
}

TEST_CASE("stack shares what is the same for all members, and refuses weights that are not") {
  const auto graph = graph_of({1, 3}, [](const Var<>& x) { return dropout(tanh(x), 0.5, {}); });
  const auto shape_of_tanh = [](const Graph<float, Cpu>& stacked) { return stacked[1].shape; };
  CHECK(shape_of_tanh(stack(graph, 5, {.inputs = true})) == Shape{5, 3});
  CHECK(shape_of_tanh(stack(graph, 5, {.masks = true})) == Shape{1, 3});
  CHECK(stack(graph, 5, {.masks = true}).output().shape == Shape{5, 3});

  const auto drop_connect = lower(graph_of({1, 3}, [](const Var<>& x) {
    return linear(x, dropout(x.constant(noise({2, 3})), 0.5, {}));
  }));
  CHECK(stack(drop_connect, 5, {.inputs = true}).output().shape == Shape{5, 2});
  CHECK_THROWS_AS(stack(drop_connect, 5, {.masks = true}), ShapeError);
}

TEST_CASE("make_views_plain copies a view once, and only for readers that cannot take it") {
  const auto graph = graph_of({1, 2, 9}, [](const Var<>& x) {
    const Var<> view = relu(x), first = convolved(view, 2) * view;
    return first * view;
  });
  CHECK(ops_of(make_views_plain(graph)) == Ops{"leaky_relu", "convolve", "sum", "combine", "combine"});
  CHECK(ops_of(make_views_plain(graph, false)) == Ops{"leaky_relu", "sum", "convolve", "combine", "combine"});
}

TEST_CASE("skip_channels makes a view of a dropout of channels, which a norm then reads as it is") {
  const auto graph =
      graph_of({1, 4, 9}, [](const Var<>& x) { return dropout(instance_norm(without_channels(x)), 0.5, {}); });
  CHECK(ops_of(make_views_plain(skip_channels(graph))) == Ops{"skip_channels", "normalise", "dropout"});
}

TEST_CASE("narrow_convolutions reaches through channelwise ops, unless another reader needs every channel") {
  const auto narrowed = [](bool read_twice) {
    return ops_of(narrow_convolutions(skip_channels(graph_of({1, 4, 9}, [&](const Var<>& x) {
      const Var<> y = convolved(without_channels(x), 4), dropped = without_channels(relu(y));
      return read_twice ? dropped + y : dropped;
    }))))[1];
  };
  CHECK(narrowed(false) == "convolve skipping");
  CHECK(narrowed(true) == "convolve");
}

TEST_CASE("round_convolutions leaves what is hoisted, and fuse_dropout gives each dropout to a neighbour" *
          doctest::skip(!cpu::multiplies_bytes())) {
  const auto rounded = round_convolutions(graph_of(
      {1, 8, 40}, [](const Var<>& x) { return dropout(convolved(dropout(convolved(x, 8), 0.5, {}), 8), 0.5, {}); }));
  CHECK(ops_of(rounded) == Ops{"convolve", "dropout", "convolve 8-bit", "dropout"});
  CHECK(rounded_products(rounded) == 8 * 8 * 3 * 40);
  const auto fused = fuse_dropout(rounded);
  CHECK(ops_of(fused) == Ops{"convolve", "pending_dropout", "convolve 8-bit dropping"});
  CHECK(request_summaries(fused)[2].summaries.ranges);
}

TEST_CASE("request_summaries asks the op that writes a norm's input for its statistics") {
  const auto asks = [](auto between) {
    const auto graph = graph_of({1, 4, 9}, [&](const Var<>& x) { return instance_norm(between(convolved(x, 4))); });
    return request_summaries(skip_channels(graph))[2].summaries.statistics.has_value();
  };
  CHECK(asks(without_channels));
  CHECK(!asks([](const Var<>& x) { return relu(x); }));
}

}  // namespace mcdrop::test::rewrites
