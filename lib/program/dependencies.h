#pragma once

#include <vector>

#include "program/program.h"

namespace leapp {

/// Adds to each operation's `after` the dependencies that follow from the reads, writes and traits of the
/// block's operations, taken in their present order. Only RegionEditor and `join_regions` call it.
void add_dependencies(const Program& program, Block& block);

/// Returns a longest chain of dependencies in the block, starting with its first operation.
std::vector<OperationId> critical_path(const Block& block);

}  // namespace leapp
