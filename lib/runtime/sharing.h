#pragma once

#include <set>

#include "program/program.h"

namespace leapp {

/// Some of a region's buffers, and some of the modules that it uses. A variable goes with its module.
/// Each list is sorted.
struct RegionParts {
  std::vector<BufferId> buffers;
  std::vector<ModuleId> modules;
  std::vector<OperationId> load_operations;  ///< those of the load block that use these buffers

  bool operator==(const RegionParts&) const = default;
};

struct Sharing {
  RegionParts shared;
  RegionParts per_session;
};

/// Divides a region between its model and each session. A session has its own copy of whatever may be
/// written, of whatever points into that at any depth, and of each module that has such a variable. What runs
/// at load goes with all that it names.
Sharing divide_region(const Program& program, const Region& region);

/// The constants that are of no use once the load-time operations have run.
std::set<BufferId> used_only_at_load(const Region& region);

}  // namespace leapp
