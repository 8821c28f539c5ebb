#pragma once

// A pruned trace keeps the names of the operations that it lost, for pictures.

#include "passes/liveness.h"
#include "program/program.h"

namespace leapp {

/// Adds the operations that are not live to `region.removed`, which stays in the order of their numbers.
void note_removed(const Program& program, Region& region, const RegionLiveness& live);

/// A model says nothing of what was removed, and its hash does not depend on it.
Program forget_removed(Program program);

}  // namespace leapp
