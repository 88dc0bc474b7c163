// tests/oracles/imported_networks.py made the stored networks, and PyTorch their outputs, at other sizes than those
// that they were recorded at.

#include <doctest/doctest.h>

#include <string>

#include "mcdrop/mcdrop.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"
#include "support/working_folder.hpp"

namespace mcdrop::test::importing {
namespace {

std::filesystem::path stored_file(const std::string& name, int version = 1) {
  return text(MCDROP_TESTS "/import/version-", version, '/', name, ".safetensors");
}

/// A network for inputs of shape (1, 2, 4), whose last node is its output. It may use the tensor "w", of shape (3, 4).
Archive written_graph(const std::string& nodes, Index count = 1) {
  return imported::network_archive(
      text(R"({"inputs": [{"name": "x", "shape": [1, 2, 4]}], "nodes": [{"op": "input", "arguments": {}}, )", nodes,
           R"(], "outputs": [{"name": "y", "value": {"node": )", count, "}}]}"),
      {{"w", noise({3, 4})}});
}

std::string refusal_of(const Archive& archive) try {
  const Scratch scratch;
  write_safetensors(scratch / "net.safetensors", archive);
  load_network(scratch / "net.safetensors");
  return "it loaded";
} catch (const FileError& error) {
  return error.what();
}

}  // namespace

TEST_CASE("an imported network gives what PyTorch gives, with dropout off and under equal masks") {
  const Archive cases = read_safetensors(stored_file("cases"));
  for (const std::string name : {"segmenter", "transformer", "operators"}) {
    CAPTURE(name);
    const Scratch scratch;
    load_network(stored_file(name)).save(scratch / "again.safetensors");
    const auto net = load_network(scratch / "again.safetensors");
    const Tensor<float>& x = cases.tensors.at(name + ".input");
    CHECK(relative_error(evaluate(net, x), cases.tensors.at(name + ".evaluated")) < 1e-4);
    CHECK(relative_error(sample(net, x, {.passes = 2, .masks = Masks::independent, .seed = 5}),
                         cases.tensors.at(name + ".sampled")) < 1e-4);
  }
}

TEST_CASE("a stored network with typed inputs and several outputs gives what PyTorch gives") {
  const Archive cases = read_safetensors(stored_file("cases", 2));
  for (const std::string name : {"text", "operators"}) {
    const auto net = load_network(stored_file(name, 2));
    Inputs<> inputs;
    for (const auto& [input, type] : net.input_types()) {
      inputs.add(input, {cases.tensors.at(text(name, ".input.", input)), type.element});
    }
    for (const auto& [output, type] : net.output_types()) {
      const std::string title = text(name, ", output ", output);
      INFO(title);
      const PredictOptions options{.passes = 2, .masks = Masks::independent, .seed = 5, .output = output};
      CHECK(relative_error(evaluate(net, inputs, options), cases.tensors.at(text(name, ".evaluated.", output))) < 1e-4);
      CHECK(relative_error(sample(net, inputs, options), cases.tensors.at(text(name, ".sampled.", output))) < 1e-4);
    }
  }
}

TEST_CASE("a wrong input of an imported network is named") {
  const auto net = load_network(stored_file("text", 2));
  const Tensor<int> ids({1, 3}, {4, 0, 7}), mask({1, 3}, {1, 1, 0});
  const auto says = [&](const Inputs<>& inputs, const char* cause) {
    CHECK_THROWS_WITH_AS(predict(net, inputs), doctest::Contains(cause), Error);
  };
  CHECK(predict(net, {{"mask", mask}, {"ids", ids}}).mean.shape() == Shape{1, 3});
  says({{"ids", ids}}, "the input 'mask' is missing");
  says({{"ids", ids}, {"mask", mask}, {"types", mask}}, "no input 'types'");
  says({{"ids", noise({1, 3})}, {"mask", mask}}, "'ids': expected integer elements, got real");
  says({{"ids", ids}, {"mask", ids}}, "'mask': expected whole numbers from 0 to 1, got 4");
  says({{"ids", ids}, {"mask", Tensor<int>({2, 3})}}, "expected 1 examples in 'mask'");
  says({{"ids", Tensor<int>({1, 3}, {4, 20, 7})}, {"mask", mask}},
       "'ids': expected whole numbers from 0 to 19, got 20");
  says({{"ids", Tensor<int>({1, 3}, {4, -1, 7})}, {"mask", mask}}, "got -1");
  says({{"ids", Tensor<long>({1, 3}, {4, 1L << 40, 7})}, {"mask", mask}}, "at most 16777215 in 'ids'");
  CHECK_THROWS_WITH_AS(predict(net, {{"ids", ids}, {"mask", mask}}, {.output = "logit"}),
                       doctest::Contains("no 'logit' among 'logits'"), ArgumentError);
}

TEST_CASE("the manual's lines classify with an imported network") {
  const WorkingFolder folder;
  copy_file(stored_file("segmenter"), "net.safetensors");
  const auto scan = noise({1, 1, 6, 7, 8});

  const auto net = load_network("net.safetensors");
  const auto result = classify(net, scan, {.passes = 20});
  const Tensor<float>& entropy = result.predictive_entropy;

  CHECK(entropy.shape() == scan.shape());
  CHECK(std::ranges::min(result.mutual_information.values()) > 0);
}

TEST_CASE("an imported network is planned like a written one") {
  const auto net = load_network(stored_file("segmenter"));
  CHECK(net.dropout_rates() == std::vector{0.2, 0.4});
  CHECK(net.example_shape() == Shape{1, 1, 8, 8, 8});
  const std::string plan = text(net.planned({net.input_types()})->plan);
  CHECK(plan.find("(1, 4, 8, 8, 8) hoisted") != std::string::npos);
  const std::size_t skipping = plan.find("convolve skipping");
  REQUIRE(skipping != std::string::npos);
  CHECK(plan.substr(plan.find('(', skipping)).starts_with("(1, 6, 3, 3, 3)"));
}

TEST_CASE("a shape that an imported network cannot take is refused with the module at fault") {
  const auto net = load_network(stored_file("segmenter"));
  CHECK_THROWS_WITH_AS(evaluate(net, noise({1, 2, 8, 8, 8})), doctest::Contains("conv3d in module 'parts.0.0'"),
                       ShapeError);
  CHECK_THROWS_WITH_AS(evaluate(net, noise({1, 1, 8, 8})), doctest::Contains("expected 5 axes"), ShapeError);
}

TEST_CASE("an example gets what it would get alone, even from a graph that would mix a batch") {
  for (const char* nodes : {R"({"op": "size", "arguments": {"input": {"node": 0}, "dim": 0}},
                               {"op": "div", "arguments": {"input": {"node": 0}, "other": {"node": 1}}})",
                            R"({"op": "flip", "arguments": {"input": {"node": 0}, "dims": [0]}},
                               {"op": "maximum", "arguments": {"input": {"node": 0}, "other": {"node": 1}}})"}) {
    const ImportedNetwork<> net(written_graph(nodes, 2));
    const auto x = noise({3, 2, 4});
    CHECK(net.interpreter().mixing_nodes().size() == 1);
    CHECK(relative_error(evaluate(net, x), x) == 0);
  }
}

TEST_CASE("a network file is checked whole when it is loaded") {
  const auto says = [](const Archive& archive, const char* cause) {
    const std::string message = refusal_of(archive);
    CAPTURE(message);
    CHECK(message.find("net.safetensors: ") < message.find(cause));
    CHECK(message.find(cause) != std::string::npos);
  };
  const auto linear = [](const std::string& arguments) {
    return written_graph(R"({"op": "linear", "module": "head", "arguments": {)" + arguments + "}}");
  };
  const Archive good = linear(R"("input": {"node": 0}, "weight": {"tensor": "w"})");
  CHECK(refusal_of(good) == "it loaded");

  says(linear(R"("input": {"node": 1})"), "linear in module 'head': no earlier node");
  says(linear(R"("input": {"node": 0}, "weight": {"tensor": "v"})"), "no tensor 'v'");
  says(linear(R"("input": {"node": 0}, "weight": "w")"), "expected a tensor as the argument weight");
  says(linear(R"("input": {"node": 0}, "gain": 2)"), "gain of linear in module 'head'");
  says(linear(R"("input": {"node": 0}, "weight": {"node": 0})"), "linear in module 'head'");
  says(written_graph(R"({"op": "svd", "arguments": {}}, {"op": "fft", "arguments": {}})"), "fft\n  svd");
  says(written_graph(R"({"op": "pad", "arguments": {"input": {"node": 0}, "pad": [0, 1e9]}})"), "at most 1048576");
  says(written_graph(R"({"op": "sum", "arguments": {"input": {"node": 0}}})"), "first axis is the batch");
  says(written_graph("{"), "damaged metadata");
  says(written_graph(std::string(imported::Limits::graph_bytes, ' ')), "bytes of graph");

  Archive changed = good;
  changed.tensors["w"][5] = NAN;
  says(changed, "tensor 'w' holds NaN");
  changed.metadata["format_version"] = "3";
  says(changed, "needs a newer mcdrop");
  changed.metadata.clear();
  says(changed, "not a network from mcdrop.from_torch");
}

TEST_CASE("a graph with a wrong digit is refused, or else runs") {
  Random random(1);
  Index refused = 0, ran = 0;
  for (const auto& file : {stored_file("segmenter"), stored_file("transformer"), stored_file("text", 2)}) {
    const Archive whole = read_safetensors(file);
    for (int trial = 0; trial < 200; ++trial) {
      Archive damaged = whole;
      std::string& graph = damaged.metadata["graph"];
      const auto place = graph.find_first_of("0123456789", random.bits() % (graph.size() - 3));
      graph[place] = static_cast<char>('0' + random.bits() % 10);
      try {
        const ImportedNetwork<> net(damaged);
        Inputs<> zeros;
        for (const auto& [name, type] : net.input_types()) zeros.add(name, {Tensor<float>(type.shape), type.element});
        ran += !evaluate(net, zeros).empty();
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 50);
  CHECK(ran > 50);
}

}  // namespace mcdrop::test::importing
