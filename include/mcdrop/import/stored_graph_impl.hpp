#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "mcdrop/import/stored_graph.hpp"
#include "mcdrop/io/envelope.hpp"

namespace mcdrop::imported {
namespace detail {

inline constexpr Envelope envelope{"a network from mcdrop.from_torch", "mcdrop-network", 1};

inline void check_limit(std::size_t count, Index limit, const char* what) {
  if (std::cmp_greater(count, limit)) fail<FileError>("expected at most ", limit, ' ', what, ", got ", count);
}

inline void check_tensors(const Archive& archive) {
  check_limit(archive.tensors.size(), Limits::tensors, "tensors");
  Index weights = 0;
  for (const auto& [key, tensor] : archive.tensors) {
    check_limit(key.size(), Limits::name_length, "characters in a name");
    check_limit(weights += tensor.size(), Limits::weights, "weights");
    // Infinities are allowed, since masks of attention hold them.
    if (std::ranges::count_if(tensor.values(), [](float value) { return std::isnan(value); }) > 0) {
      fail<FileError>("tensor '", key, "' holds NaN");
    }
  }
}

class GraphDecoder {
  using Json = nlohmann::json;

 public:
  explicit GraphDecoder(const Archive& archive) : archive_(archive) {}

  StoredGraph decode(const Json& json) && {
    std::vector<Index> dims;
    for (const Json& size : list(json.at("input"), Shape::max_rank, "axes")) dims.push_back(count(size));
    graph_.example = Shape(dims);
    if (dims.size() < 2 || dims[0] != 1) {
      fail<FileError>("expected the shape of one example as the input, got ", graph_.example);
    }
    for (const Json& node : list(json.at("nodes"), Limits::nodes, "nodes")) graph_.nodes.push_back(decode_node(node));
    graph_.output = reference(json.at("output"));
    if (graph_.nodes.front().op != "input") fail<FileError>("expected the input as node 0");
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

  NodeOutput reference(const Json& json) const {
    const NodeOutput from{count(json.at("node")), json.contains("output") ? count(json.at("output")) : 0};
    if (from.node >= std::ssize(graph_.nodes) || from.output >= graph_.nodes[from.node].outputs) {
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
    if (!json.contains("tensor")) return reference(json);
    std::string key = name(json.at("tensor"));
    if (!archive_.tensors.contains(key)) fail<FileError>("the file has no tensor '", key, "'");
    return TensorKey{std::move(key)};
  }

  StoredNode decode_node(const Json& json) const {
    StoredNode node{name(json.at("op")), json.contains("module") ? name(json.at("module")) : "", {}};
    try {
      if (json.contains("outputs")) node.outputs = count(json.at("outputs"));
      check_limit(node.outputs, Limits::list_length, "outputs");
      for (const auto& [key, value] : json.at("arguments").get_ref<const Json::object_t&>()) {
        if (value.is_array()) {
          for (const Json& each : list(value, Limits::list_length, "items")) node.arguments[key].push_back(item(each));
        } else if (!value.is_null()) {
          node.arguments[key].push_back(item(value));
        }
      }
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

MCDROP_DEFINITION StoredGraph decode_graph(const Archive& archive) {
  detail::envelope.open(archive);
  detail::check_limit(archive.entry("graph").size(), Limits::graph_bytes, "bytes of graph");
  detail::check_tensors(archive);
  return decoding_metadata([&] { return detail::GraphDecoder(archive).decode(json_entry(archive, "graph")); });
}

}  // namespace mcdrop::imported
