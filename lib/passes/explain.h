#pragma once

#include "passes/liveness.h"
#include "passes/prune.h"

namespace leapp {

/// What `live` removes from `original`, and why. `pruned` is the result.
PruneReport explain_pruning(const Program& original, const Table<RegionId, RegionLiveness>& live,
                            const Program& pruned);

}  // namespace leapp
