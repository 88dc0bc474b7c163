#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "mcdrop/import/stored_graph.hpp"
#include "mcdrop/io/envelope.hpp"

namespace mcdrop::imported {
namespace detail {

inline constexpr Envelope envelope{"a network from mcdrop.from_torch", "mcdrop-network", 2};
inline constexpr Envelope ensemble_envelope{"an ensemble of networks", "mcdrop-ensemble", 1};

inline void check_limit(std::size_t count, Index limit, const char* what) {
  if (std::cmp_greater(count, limit)) fail<FileError>("expected at most ", limit, ' ', what, ", got ", count);
}

inline void check_tensors(const Archive& archive) {
  check_limit(archive.tensors.size(), Limits::tensors, "tensors");
  Index weights = 0;
  for (const auto& [key, tensor] : archive.tensors) {
    check_limit(key.size(), Limits::name_length, "characters in a name");
    check_limit(weights += tensor.size(), Limits::weights, "weights");
    if (std::ranges::count_if(tensor.values(), [](float value) { return std::isnan(value); }) > 0) {
      fail<FileError>("tensor '", key, "' holds NaN");
    }
  }
}

/// Upgrades a graph from format 1 to format 2. Format 1 had one input and one output, and neither names nor types.
inline void name_input_and_output(nlohmann::json& graph) {
  nlohmann::json input = nlohmann::json::object(), output = nlohmann::json::object();
  input["name"] = "input", input["shape"] = std::move(graph.at("input"));
  output["name"] = "output", output["value"] = std::move(graph.at("output"));
  graph["inputs"].push_back(std::move(input));
  graph["outputs"].push_back(std::move(output));
}

class GraphDecoder {
  using Json = nlohmann::json;

 public:
  explicit GraphDecoder(const Archive& archive) : archive_(archive) {}

  StoredGraph decode(const Json& json) && {
    for (const Json& node : list(json.at("nodes"), Limits::nodes, "nodes")) graph_.nodes.push_back(decode_node(node));
    for (const Json& input : list(json.at("inputs"), Limits::list_length, "inputs")) decode_input(input);
    for (const Json& output : list(json.at("outputs"), Limits::list_length, "outputs")) {
      graph_.outputs.add(name(output.at("name")), reference(output.at("value")));
    }
    if (graph_.inputs.size() == 0 || graph_.outputs.size() == 0) fail<FileError>("expected an input and an output");
    return std::move(graph_);
  }

 private:
  static const Json::array_t& list(const Json& json, Index limit, const char* what) {
    check_limit(json.size(), limit, what);
    return json.get_ref<const Json::array_t&>();
  }

  static Index count(const Json& json) {
    if (!json.is_number_unsigned() || json.get<Index>() < 0) fail<FileError>("expected a count in the graph");
    return json.get<Index>();
  }

  static std::string name(const Json& json) {
    const auto& word = json.get_ref<const std::string&>();
    check_limit(word.size(), Limits::name_length, "characters in a name");
    return word;
  }

  static StoredType type(const Json& json) {
    using enum Element;
    static const Named<StoredType> types{{"real", {real}},
                                         {"complex", {complex}},
                                         {"boolean", {boolean}},
                                         {"integer", {integer}},
                                         {"uint8", {integer, 0, 256}},
                                         {"int8", {integer, -128, 256}},
                                         {"int16", {integer, -32768, 65536}}};
    return types[name(json)];
  }

  void decode_input(const Json& json) {
    const Index number = graph_.inputs.size();
    if (number >= std::ssize(graph_.nodes) || graph_.nodes[number].op != "input" ||
        graph_.nodes[number].types.size() != 1) {
      fail<FileError>("expected an input as node ", number);
    }
    std::vector<Index> dims;
    for (const Json& size : list(json.at("shape"), Shape::max_rank, "axes")) dims.push_back(count(size));
    if (dims.empty() || dims[0] != 1)
      fail<FileError>("expected the shape of one example as an input, got ", Shape(dims));
    const Element element = graph_.nodes[number].types[0].element;
    if (element == Element::complex) dims.push_back(2);
    graph_.inputs.add(name(json.at("name")), {Shape(dims), element});
  }

  NodeOutput reference(const Json& json) const {
    const NodeOutput from{count(json.at("node")), json.contains("output") ? count(json.at("output")) : 0};
    if (from.node >= std::ssize(graph_.nodes) || from.output >= std::ssize(graph_.nodes[from.node].types)) {
      fail<FileError>("no earlier node has output ", from.output, " of node ", from.node);
    }
    return from;
  }

  Item item(const Json& json) const {
    if (json.is_null()) return {};
    if (json.is_boolean()) return json.get<bool>() ? 1.0 : 0.0;
    if (json.is_number()) return json.get<double>();
    if (json.is_string()) return name(json);
    if (json.contains("infinity")) return std::copysign(HUGE_VAL, json.at("infinity").get<double>());
    if (json.contains("nan")) return std::nan("");
    if (!json.contains("tensor")) return reference(json);
    std::string key = name(json.at("tensor"));
    if (!archive_.tensors.contains(key)) fail<FileError>("the file has no tensor '", key, "'");
    return TensorKey{std::move(key)};
  }

  /// A constant may be infinite, as a mask of attention is, but a layer's weights may not.
  void check_weights(const StoredNode& node) const {
    for (const auto& [argument, items] : node.arguments) {
      if (argument != "weight" && argument != "bias" && argument != "params" && !argument.starts_with("running_"))
        continue;
      for (const Item& each : items) {
        const auto* stored = std::get_if<TensorKey>(&each);
        if (stored && std::ranges::count_if(archive_.tensors.at(stored->key).values(),
                                            [](float x) { return std::isinf(x); }) > 0) {
          fail<FileError>("tensor '", stored->key, "' holds an infinite weight");
        }
      }
    }
  }

  StoredNode decode_node(const Json& json) const {
    StoredNode node{name(json.at("op")), json.contains("module") ? name(json.at("module")) : "", {}};
    try {
      const Index outputs = json.contains("outputs") ? count(json.at("outputs")) : 1;
      check_limit(outputs, Limits::list_length, "outputs");
      node.types.resize(outputs);
      for (Index i = 0; json.contains("types") && i < outputs; ++i) node.types[i] = type(json.at("types").at(i));
      for (const auto& [key, value] : json.at("arguments").get_ref<const Json::object_t&>()) {
        if (value.is_array()) {
          for (const Json& each : list(value, Limits::list_length, "items")) node.arguments[key].push_back(item(each));
        } else if (!value.is_null()) {
          node.arguments[key].push_back(item(value));
        }
      }
      check_weights(node);
    } catch (const FileError& error) {
      fail<FileError>(node.title(), ": ", error.what());
    }
    return node;
  }

  const Archive& archive_;
  StoredGraph graph_;
};

}  // namespace detail

MCDROP_DEFINITION Archive network_archive(std::string graph, std::map<std::string, Tensor<float>> tensors) {
  Archive archive{std::move(tensors), {{"graph", std::move(graph)}}};
  detail::envelope.seal(archive);
  return archive;
}

MCDROP_DEFINITION Archive ensemble_archive(std::vector<Archive> members) {
  Archive whole{{}, {{"members", text(members.size())}}};
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (auto& [key, tensor] : members[i].tensors) whole.tensors[text(i, '/', key)] = std::move(tensor);
    for (auto& [key, entry] : members[i].metadata) whole.metadata[text(i, '/', key)] = std::move(entry);
  }
  detail::ensemble_envelope.seal(whole);
  return whole;
}

MCDROP_DEFINITION std::vector<Archive> member_archives(Archive whole) {
  std::vector<Archive> members;
  if (kind_of(whole) != detail::ensemble_envelope.kind) {
    members.push_back(std::move(whole));
    return members;
  }
  detail::ensemble_envelope.open(whole);
  const int count = parse_number<int>(whole.entry("members")).value_or(0);
  if (count < 1 || count > Limits::list_length) fail<FileError>("expected 1 to ", Limits::list_length, " members");
  members.resize(count);
  const auto share_out = [&](auto part) {
    for (auto& [key, value] : whole.*part) {
      const int member = parse_number<int>(key.substr(0, key.find('/'))).value_or(-1);
      if (member >= 0 && member < count) (members[member].*part)[key.substr(key.find('/') + 1)] = std::move(value);
    }
  };
  share_out(&Archive::tensors), share_out(&Archive::metadata);
  return members;
}

MCDROP_DEFINITION StoredGraph decode_graph(const Archive& archive) {
  const int version = detail::envelope.open(archive);
  detail::check_limit(archive.entry("graph").size(), Limits::graph_bytes, "bytes of graph");
  detail::check_tensors(archive);
  return decoding_metadata([&] {
    nlohmann::json graph = json_entry(archive, "graph");
    if (version == 1) detail::name_input_and_output(graph);
    return detail::GraphDecoder(archive).decode(graph);
  });
}

}  // namespace mcdrop::imported
