#pragma once

// The named values of a model's graph, and how its nodes share them.

#include <string>
#include <string_view>
#include <vector>

#include "program/program.h"

namespace leapp {

/// The key, in the `metadata_props` of a model with several nodes, that lists its pairs.
constexpr std::string_view kPairsProperty = "leapp_state";

struct ModelValue {
  std::string name;  ///< unique in the graph
  PortRef port;
};

/// State or feedback: the host gives the output to the input in the next step. Each is a position in its
/// list.
struct ValuePair {
  size_t input = 0;
  size_t output = 0;
};

struct NodeValues {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string bundle;
};

/// No pruned port has a value. An input that an earlier node feeds takes that node's.
struct ModelValues {
  std::vector<ModelValue> inputs;
  std::vector<ModelValue> outputs;
  std::vector<ModelValue> internal;  ///< those that only pass from node to node
  std::vector<ValuePair> pairs;
  Table<RegionId, NodeValues> nodes;
};

ModelValues model_values(const Program& program);

/// The value of kPairsProperty: `[{"input":"policy/h_in","output":"policy/h_out"}]`.
std::string pairs_property(const ModelValues& values);

}  // namespace leapp
