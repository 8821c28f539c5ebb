#pragma once

#include <optional>
#include <string>
#include <vector>

#include "code/opcodes.h"

namespace leapp {

struct FlowEdge {
  size_t target = 0;
  Predication holds;  ///< for each thread that takes it
};

/// A basic block, as reached through one chain of calls.
struct FlowNode {
  size_t begin = 0;  ///< its instructions
  size_t end = 0;
  std::vector<FlowEdge> edges;
  std::optional<uint32_t> return_address;  ///< of the innermost call
  std::string problem;                     ///< why some of its edges are missing, or empty
};

/// The control flow of a kernel, in reverse post-order. Each call gets its own copy of the function: merging
/// the callers of a routine such as division would mix up every register that lives across it. Empty if that
/// makes the graph too large.
std::vector<FlowNode> build_flow_graph(const Listing& listing, const std::vector<Decoded>& code);

constexpr size_t kNoLoop = SIZE_MAX;

/// For each node, the first node of the outermost loop that it is in, or kNoLoop.
std::vector<size_t> outermost_loops(const std::vector<FlowNode>& graph);

}  // namespace leapp
