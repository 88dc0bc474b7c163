#pragma once

// The graph in a network file, as plain data. docs/library/network-file.md describes the format.

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "mcdrop/core/element.hpp"
#include "mcdrop/core/named.hpp"
#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/archive.hpp"

namespace mcdrop::imported {

/// A file past one of these is refused.
struct Limits {
  static constexpr Index graph_bytes = 8 << 20;
  static constexpr Index nodes = 50'000;
  static constexpr Index ops = 500'000;  ///< The library's ops that the nodes turn into, for any one input.
  static constexpr Index tensors = 20'000;
  static constexpr Index weights = 1'000'000'000;  ///< The elements of all tensors together.
  static constexpr Index list_length = 4096;       ///< The items of an argument, and the outputs of a node.
  static constexpr Index name_length = 256;
  static constexpr Index made_axis = 1 << 20;  ///< The longest axis that padding, resizing or `arange` may make.
};

/// One of the results of an earlier node.
struct NodeOutput {
  Index node = 0, output = 0;
};

/// One of the file's tensors.
struct TensorKey {
  std::string key;
};

/// An argument, or one item of an argument that is a list. A flag is the number 0 or 1.
using Item = std::variant<std::monostate, double, std::string, NodeOutput, TensorKey>;

/// The type of a node's result in PyTorch.
struct StoredType {
  Element element = Element::real;
  Index low = 0, count = 0;  ///< An integer of 8 or 16 bits has `count` values from `low` on, and wraps round.
};

struct StoredNode {
  std::string op;
  std::string module;  ///< The PyTorch module that called the op, for messages. It is empty for the outermost one.
  /// A single value is a list of one item. An argument that is None has no entry.
  std::map<std::string, std::vector<Item>, std::less<>> arguments;
  std::vector<StoredType> types{{}};  ///< One for each result.

  /// The node's name in messages, such as "conv2d in module 'encoder.0'".
  std::string title() const { return module.empty() ? op : text(op, " in module '", module, "'"); }
};

struct StoredGraph {
  /// The types of the one example that the graph was recorded on. The first nodes are these inputs, in this order.
  Named<TensorType> inputs;
  std::vector<StoredNode> nodes;  ///< Every node comes after those that it reads.
  Named<NodeOutput> outputs;
};

/// The contents of a network file, in the latest format, from a graph in JSON and the tensors that it names.
Archive network_archive(std::string graph, std::map<std::string, Tensor<float>> tensors);

/// The contents of an ensemble's file from those of its members' files, and back again.
Archive ensemble_archive(std::vector<Archive> members);
std::vector<Archive> member_archives(Archive whole);

/// Checks the file's kind and version, its limits, and that everything that a node refers to is there.
StoredGraph decode_graph(const Archive& archive);

}  // namespace mcdrop::imported

#ifndef MCDROP_COMPILED
#include "mcdrop/import/stored_graph_impl.hpp"
#endif
