#pragma once

#include <ostream>
#include <utility>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {

/// A graph that is ready to run, with the moment at which each buffer is free again. graph/planner.hpp makes one.
template <class T, class B>
class Plan {
 public:
  explicit Plan(Graph<T, B> graph) : graph_(std::move(graph)), last_read_by_(graph_.size()) {
    std::vector<bool> settled(graph_.size());
    for (const auto& [name, output] : graph_.outputs()) settled[output] = true;
    // A hoisted result that the passes read is never freed.
    for (const Node<T, B>& node : graph_) {
      for (const Index input : node.inputs) settled[input] = settled[input] || varies(node) != varies(graph_[input]);
    }
    for (Index reader = graph_.size() - 1; reader >= 0; --reader) {
      for (const Index input : graph_[reader].inputs) {
        if (!settled[input]) last_read_by_[reader].push_back(input);
        settled[input] = true;
      }
    }
  }

  /// Whether a mask reaches the node. The others are hoisted: they run once for all passes.
  static bool varies(const Node<T, B>& node) { return node.stage == Stage::pass; }

  const Graph<T, B>& graph() const { return graph_; }
  /// The nodes whose buffers are free once this one has run.
  const std::vector<Index>& last_read_by(Index node) const { return last_read_by_[node]; }

  friend std::ostream& operator<<(std::ostream& out, const Plan& plan) { return out << plan.graph_; }

 private:
  Graph<T, B> graph_;
  std::vector<std::vector<Index>> last_read_by_;
};

}  // namespace mcdrop
