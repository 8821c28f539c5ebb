#pragma once

#include <map>

#include "record/request.h"

namespace leapp::record {

/// Memory that a graph's own nodes allocate.
struct GraphMemory {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  bool outlives_launch = true;  ///< no node frees it
};

struct GraphLaunch {
  Batch batch;
  std::vector<GraphMemory> memory;
};

/// Knows what each executable graph of the program does. Launching one makes no callback for its nodes, and
/// they cannot be read back from it, so they are read at instantiation and every later update is followed.
class Graphs {
 public:
  explicit Graphs(Modules& modules) : modules_(modules) {}

  /// Whether `after` has anything to do for this call.
  static bool concerns(const ApiCall& call);
  static bool launches(const ApiCall& call);

  /// For a call that succeeded.
  void after(const ApiCall& call);

  /// The nodes that a launch runs, in an order that respects their dependencies.
  GraphLaunch decode(const ApiCall& call) const;

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    bool enabled = true;
    std::vector<Request> requests;  ///< several for a child graph
    std::vector<CUlaunchAttribute> attributes;
    std::vector<GraphMemory> allocates;
    std::vector<uint64_t> frees;
  };

  std::vector<Node> read_graph(CUgraph graph);
  Node read_node(CUgraphNode handle);
  void set_kernel(Node& node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  void set_child(Node& node, CUgraph child);
  void set_any(Node& node, const CUgraphNodeParams& parameters);
  void update(CUgraphExec executable, CUgraph graph);
  Node& node_of(CUgraphExec executable, CUgraphNode handle);

  Modules& modules_;
  std::map<CUgraphExec, std::vector<Node>> executables_;
};

}  // namespace leapp::record
