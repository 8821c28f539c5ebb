#pragma once

#include "program/program.h"

namespace leapp {

/// Some of a region's buffers, and some of the modules that it uses. A variable goes with its module.
struct RegionParts {
  std::vector<BufferId> buffers;
  std::vector<ModuleId> modules;

  bool operator==(const RegionParts&) const = default;
};

struct Sharing {
  RegionParts shared;
  RegionParts per_session;
};

/// Divides a region between its model and each session. A session has its own copy of whatever may be
/// written, of whatever points into that at any depth, and of each module that has such a variable.
Sharing divide_region(const Program& program, const Region& region);

}  // namespace leapp
