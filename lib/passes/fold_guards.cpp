#include "passes/fold_guards.h"

#include <algorithm>

#include "code/clock.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

bool is_guard(const Operation& operation) { return std::holds_alternative<Guard>(operation.action); }

/// The buffers that two calls may find with different contents. Scratch is not one: no call relies on it.
std::set<BufferId> varying_at_start(const Region& region) {
  std::set<BufferId> varying;
  for (const BufferId id : region.buffers.ids()) {
    if (region.buffers[id].kind == BufferKind::kPort) varying.insert(id);
  }
  for (const Operation& operation : region.operations) {
    for (const BufferId id : operation.writes) {
      if (region.buffers[id].kind == BufferKind::kPersistent) varying.insert(id);
    }
  }
  return varying;
}

std::set<OperationId> fallible_guards_of(const Program& program, const Region& region) {
  std::set<OperationId> guards;
  std::set<BufferId> varying = varying_at_start(region);
  for (const OperationId id : region.operations.ids()) {
    const Operation& operation = region.operations[id];
    const auto* launch = std::get_if<Launch>(&operation.action);
    const bool varies =
        (launch != nullptr && reads_clock(program.kernels[launch->kernel].effects)) ||
        std::ranges::any_of(operation.reads, [&](BufferId read) { return varying.contains(read); });
    if (varies && is_guard(operation)) guards.insert(id);
    for (const BufferId written : operation.writes) {
      if (varies) {
        varying.insert(written);
      } else if (covers(region, operation, written)) {
        varying.erase(written);
      }
    }
  }
  return guards;
}

OperationSets all_guards(const Program& program) {
  OperationSets guards;
  for (const Region& region : program.regions) {
    std::set<OperationId>& found = guards.emplace_back();
    for (const OperationId id : region.operations.ids()) {
      if (is_guard(region.operations[id])) found.insert(id);
    }
  }
  return guards;
}

}  // namespace

OperationSets fallible_guards(const Program& program) {
  OperationSets guards;
  for (const Region& region : program.regions) guards.add(fallible_guards_of(program, region));
  return guards;
}

Program fold_guards(Program program) {
  const OperationSets guards = all_guards(program);
  OperationSets pinned = fallible_guards(program);
  if (pinned == guards) return program;

  // Work that was dead already is for `prune` to remove. While it stays, so must what it reads.
  const std::set<PortRef> results = results_of(program);
  const Table<RegionId, RegionLiveness> before = find_liveness(program, results, guards);
  for (const RegionId region : program.regions.ids()) {
    for (const OperationId id : before[region].operations.ids()) {
      if (!before[region].operations[id]) pinned[region].insert(id);
    }
  }
  const Table<RegionId, RegionLiveness> after = find_liveness(program, results, pinned);
  for (const RegionId id : program.regions.ids())
    keep_live_operations(program, program.regions[id], after[id]);
  return program;
}

}  // namespace leapp
