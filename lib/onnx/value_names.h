#pragma once

#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

/// The values that a port's node reads and writes for it, as a model names them. Only a state has both.
struct PortValueNames {
  PortRef port;
  std::string input;
  std::string output;
};

/// For each port that is not pruned, in order. A value that joins two nodes is no input of the graph, and
/// need not be an output.
std::vector<PortValueNames> value_names(const Program& program);

}  // namespace leapp
