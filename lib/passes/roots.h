#pragma once

#include <set>

#include "passes/prune.h"

namespace leapp {

/// The ports that PruneOptions names, or leaves.
struct PruneRoots {
  std::set<PortRef> kept;  ///< never empty
  std::set<PortRef> dropped;
};

/// Throws Error for a name that is no output's or state's, and if nothing would be kept.
PruneRoots select_roots(const Program& program, const PruneOptions& options);

}  // namespace leapp
