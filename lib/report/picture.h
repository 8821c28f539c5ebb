#pragma once

// What a picture of a region shows, apart from how Graphviz is told of it.
//
// A box for each operation makes a wall of a few hundred launches. So arrows that others imply are left out,
// and operations with no branch between them share a box.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

/// One operation.
struct PictureRow {
  uint32_t number = 0;
  std::string name;
  std::string label;  ///< from the markers
  bool critical = false;
  bool guard = false;
  bool joins = false;  ///< it waits for nothing, and a later row of its box waits for it
  uint32_t depth = 0;  ///< the number of loops and branches around it
  std::string when;    ///< for the first operation of a nested block, when that block runs
};

enum class BoxKind { kSource, kOperations, kRemoved, kSink };

/// A source is an input, or state as a call finds it. A sink is an output, or state as a call leaves it.
struct Box {
  BoxKind kind = BoxKind::kOperations;
  PortId port{};                         ///< of a source or a sink
  std::vector<PictureRow> rows;          ///< of the others, in an order in which they can run
  std::set<size_t> after;                ///< the earlier boxes that have an arrow to it
  std::optional<size_t> critical_after;  ///< the one of those that the critical path comes from
};

struct Picture {
  std::vector<Box> boxes;
  std::vector<PictureRow> at_load;
};

/// Every operation, removed ones included, is in exactly one row.
Picture picture_of(const Program& program, const Region& region);

/// "add_bias" for `ns::add_bias<float, 4>`. Where a framework has one kernel template for many operations, it
/// gives the argument that tells them apart.
std::string bare_kernel_name(std::string name);

}  // namespace leapp
