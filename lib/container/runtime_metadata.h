#pragma once

// A region as hosts such as ONNX Runtime see it: they carry state, so state `h` is an input `h_in` and an
// output `h_out`.

#include <set>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

struct NodeTensor {
  std::string name;  ///< unique among the region's inputs and outputs
  PortId port{};
};

/// Each list is in the order of the ports and includes pruned ones, so a position is a `logical_index`.
struct NodeTensors {
  std::vector<NodeTensor> inputs;
  std::vector<NodeTensor> outputs;
};

NodeTensors node_tensors(const Region& region);

/// The region with one input or output for each of those that is not pruned, and no other port.
Region with_node_ports(Region region);

/// Adds to `taken`, and returns, the first of `wanted`, `wanted_2`, `wanted_3`... that it lacks.
std::string claim_name(const std::string& wanted, std::set<std::string>& taken);

/// The node attribute: compact JSON with sorted keys, as schemas/runtime_metadata.schema.json describes.
std::string runtime_metadata(const Region& region);

}  // namespace leapp
