#pragma once

// What a region costs to run. Passes are reported by how they change it, so none has to describe itself.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "program/program.h"

namespace leapp {

enum class Cost : uint8_t {
  kOperations,      ///< in each call, counting those in a loop or a branch once
  kLoadOperations,  ///< once, at load
  kCriticalPath,    ///< the operations in a call's longest chain
  kEarlyLaunches,   ///< those whose kernel may be started before the one ahead of it has ended
  kBindings,        ///< the arguments that a kernel of the runtime must update in each call
  kScratchBytes,    ///< in each session, with padding
  kCodeBytes,       ///< of the modules that it launches from
};

using Costs = std::map<Cost, uint64_t>;

Costs costs_of(const Program& program, const Region& region);

/// The memory that a session needs for the region's scratch, planned or not.
uint64_t scratch_bytes(const Region& region);

/// What a buffer takes up among others: itself, its padding, and the gap to the next aligned place.
uint64_t padded_size(const Buffer& buffer);

struct CostChange {
  Cost cost{};
  uint64_t before = 0;
  uint64_t after = 0;
};

/// The costs that differ.
std::vector<CostChange> compare(const Costs& before, const Costs& after);

/// As JSON spells it: "critical_path".
std::string_view name_of(Cost cost);

/// "operations in a call from 342 to 236, operations at load from 0 to 106".
std::string describe(const std::vector<CostChange>& changes);

}  // namespace leapp
