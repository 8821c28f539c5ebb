#pragma once

// A launch with bindings becomes a device-updatable node. A kernel of the runtime runs before it in the same
// graph or body, computes the bound bytes, and writes them into the node's parameters. The host has no part
// in that, so it holds in a caller's graph that is launched many times, and in each trip of a loop.

#include <span>

#include "runtime/lowered_call.h"

namespace leapp {

/// Adds the nodes that set the bound arguments of the steps from `begin` on. `block` has the steps'
/// operations, and `nodes` their nodes from `begin` on. A new node that follows no step goes behind `after`.
void add_argument_nodes(const LoweredCall& call, const Block& block, std::span<const CallStep> steps,
                        size_t begin, std::span<const CUgraphNode> nodes, CUgraph graph,
                        std::span<const CUgraphNode> after);

/// Returns the launch with its bound bytes filled in from the host. It waits for `stream`.
DriverLaunch with_present_arguments(DriverLaunch launch, CUstream stream);

}  // namespace leapp
