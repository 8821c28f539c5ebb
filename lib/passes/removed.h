#pragma once

// A pruned trace keeps the names of the operations and regions that it lost, so that pictures can show them.

#include "passes/liveness.h"
#include "program/program.h"

namespace leapp {

/// Adds the operations that are not live to `region.removed`, which stays in the order of their numbers.
void note_removed(const Program& program, Region& region, const RegionLiveness& live);

/// Returns whether pruning has left the region no port, and so no operation.
bool is_dead(const Region& region);

/// Moves the dead regions, which no edge may join, to `removed_regions`. Their inputs become pruned inputs of
/// the first region that stays, under their full names, so that callers may go on passing them.
Program remove_dead_regions(Program program);

/// A model says nothing about what was removed, and its hash does not depend on that.
Program forget_removed(Program program);

}  // namespace leapp
