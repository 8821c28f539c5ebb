#pragma once

#include <span>

#include "streams.h"

namespace stand_in {

/// For stream capture: a node that does nothing but wait for an event, or record it, at each launch.
CUgraphNode add_event_node(CUgraph graph, std::span<const CUgraphNode> after, CUevent event, bool records);

/// For stream capture: a node for any other work.
CUgraphNode add_action_node(CUgraph graph, std::span<const CUgraphNode> after, Action action);

CUgraph new_graph();

/// What `cudaGraphSetConditional` does. It ends the process unless the graph that is running has the handle.
void set_condition(CUgraphConditionalHandle handle, unsigned int value);

/// What `cudaGraphKernelNodeSetParam` does. As on a GPU at its worst, the update is lost in the first launch
/// of a graph that was not uploaded, unless the node is in the body of a conditional node.
void set_parameter(void* node, size_t offset, const void* value, size_t size_bytes);

}  // namespace stand_in
