#pragma once

#include <map>
#include <vector>

#include "record/api_call.h"

namespace leapp::record {

/// Remembers each conditional node as the program adds it to a graph, because CUDA 13.0 cannot read one back.
class Conditionals {
 public:
  struct Node {
    journal::DecisionWork decision;
    std::vector<CUgraph> bodies;
  };

  /// Whether `after` must see this driver call.
  static bool concerns(const ApiCall& call);

  /// Applies a successful driver call that creates a conditional handle, or that adds a node of any type.
  void after(const ApiCall& call);

  /// Returns null if the node was not seen being added, or is of a kind that this build does not know.
  const Node* find(CUgraphNode node) const;

 private:
  struct Handle {
    uint64_t serial = 0;  ///< counts the handles that have been created
    std::optional<uint32_t> initial;
  };

  void add(CUgraphNode node, CUgraph graph, const CUgraphNodeParams& parameters);

  // The driver reuses the addresses of destroyed graphs and nodes, and their new entries replace the old
  // ones.
  std::map<std::pair<CUgraph, CUgraphConditionalHandle>, Handle> handles_;
  std::map<CUgraph, CUgraph> parents_;  ///< by body
  std::map<CUgraphNode, Node> nodes_;
  uint64_t handle_count_ = 0;
};

}  // namespace leapp::record
