#pragma once

// Which operations, ports and initial bytes can affect a set of ports, in this call or a later one.
//
// Sweeping backwards until nothing changes would take one sweep for each call that a value waits, as in a
// delay line. Instead each need is followed to its writers once, so the cost is linear in the size of the
// program.

#include <functional>
#include <set>
#include <unordered_map>
#include <variant>

#include "program/program.h"

namespace leapp {

/// The next call reads what this one leaves in the buffer.
struct NextCall {};

/// The operation stays for its own sake, whatever it writes.
struct Pinned {};

/// A buffer's contents, and what needs them: a live operation of the program that was analysed, a live port
/// at the end of the call, or the next call. With Pinned there is no buffer.
struct Need {
  BufferId buffer{};
  std::variant<const Operation*, PortId, NextCall, Pinned> reader;
};

struct RegionLiveness {
  /// By the number of each live operation, one need that the operation serves.
  std::unordered_map<uint32_t, Need> operations;
  std::set<PortId> ports;
  std::set<BufferId> needed_at_start;  ///< what they hold when a call begins may matter

  bool is_live(const Operation& operation) const { return operations.contains(operation.number); }
};

/// Chooses operations of a region.
using OperationFilter = std::function<bool(RegionId, const Operation&)>;

/// Returns every output and state that is not pruned.
std::set<PortRef> results_of(const Program& program);

/// `roots` are outputs and state, none of them pruned. The `pinned` operations are live too.
Table<RegionId, RegionLiveness> find_liveness(const Program& program, const std::set<PortRef>& roots,
                                              const OperationFilter& pinned);

/// Removes from every region the operations that are not live.
void keep_live_operations(Program& program, const Table<RegionId, RegionLiveness>& live);

/// Returns the kernels that no live operation launches.
std::set<KernelId> dead_kernels(const Program& program, const Table<RegionId, RegionLiveness>& live);

/// Chooses the guards that may depend on an input, a clock or an earlier call. Any other guard sees the same
/// bytes in every call, and tracing has shown that those are the expected ones.
OperationFilter fallible_guards(const Program& program);

}  // namespace leapp
