#pragma once

// Which operations, ports and initial bytes can affect a set of ports, in this call or a later one.
//
// Sweeping backwards until nothing changes would take one sweep for each call that a value waits, as in a
// delay line. Instead each need is followed to its writers once, so the cost is linear in the size of the
// program.

#include <optional>
#include <set>
#include <variant>

#include "program/program.h"

namespace leapp {

/// The next call reads what this one leaves in the buffer.
struct NextCall {};

/// The operation stays for its own sake, whatever it writes.
struct Pinned {};

/// A buffer's contents, and who wants them: a live operation, a live port at the end of the call, or the next
/// call. With Pinned there is no buffer.
struct Need {
  BufferId buffer{};
  std::variant<OperationId, PortId, NextCall, Pinned> reader;
};

struct RegionLiveness {
  /// For a live operation, one need that it serves.
  Table<OperationId, std::optional<Need>> operations;
  std::set<PortId> ports;
  std::set<BufferId> needed_at_start;  ///< what they hold when a call begins may matter
};

/// Some operations of each region.
using OperationSets = Table<RegionId, std::set<OperationId>>;

/// Every output and state that is not pruned.
std::set<PortRef> results_of(const Program& program);

/// `roots` are outputs and state, none of them pruned. The `pinned` operations are live too.
Table<RegionId, RegionLiveness> find_liveness(const Program& program, const std::set<PortRef>& roots,
                                              const OperationSets& pinned);

/// Removes the other operations from `region`, which is one of the program's, and links those that stay.
void keep_live_operations(const Program& program, Region& region, const RegionLiveness& live);

/// The kernels that no live operation launches.
std::set<KernelId> dead_kernels(const Program& program, const Table<RegionId, RegionLiveness>& live);

}  // namespace leapp
