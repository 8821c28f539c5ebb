#pragma once

#include <map>

#include "record/conditionals.h"
#include "record/request.h"

namespace leapp::record {

/// Tracks what each of the program's executable graphs does. CUPTI makes no callback for the nodes of a
/// launched graph, and the driver cannot read nodes back from an executable graph. This class therefore reads
/// the nodes when a graph is instantiated, and applies every later update to its own copy.
class Graphs {
 public:
  explicit Graphs(Modules& modules) : modules_(modules) {}

  /// Whether `after` must see this driver call.
  static bool concerns(const ApiCall& call);

  /// Whether the driver call launches a graph.
  static bool launches(const ApiCall& call);

  /// Applies a successful driver call that builds a conditional node, or that instantiates, updates or
  /// destroys an executable graph.
  void after(const ApiCall& call);

  /// The work of the enabled nodes that a graph launch runs, in an order that respects their dependencies.
  Batch decode(const ApiCall& call) const;

 private:
  struct Node {
    CUgraphNode handle = nullptr;  ///< in the graph that was instantiated; updates name the node by it
    bool enabled = true;
    bool is_conditional = false;
    std::vector<Request> requests;  ///< a child graph may have several
    std::vector<CUlaunchAttribute> attributes;
    std::vector<GraphMemory> allocates;
    std::vector<uint64_t> frees;  ///< addresses
  };

  /// The nodes of a conditional node's bodies follow that node, between nodes without a handle that mark
  /// them.
  std::vector<Node> read_graph(CUgraph graph);
  void read_bodies(const Conditionals::Node& conditional, std::vector<Node>& nodes);
  Node read_node(CUgraphNode handle);
  void set_kernel(Node& node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  void set_child(Node& node, CUgraph child);
  void set_any(Node& node, const CUgraphNodeParams& parameters);
  void update(CUgraphExec executable, CUgraph graph);

  /// Finds a node. If it is unknown, marks the whole graph as unmodelled and returns a placeholder.
  Node& node_of(CUgraphExec executable, CUgraphNode handle);

  Modules& modules_;
  Conditionals conditionals_;
  std::map<CUgraphExec, std::vector<Node>> executables_;
};

}  // namespace leapp::record
