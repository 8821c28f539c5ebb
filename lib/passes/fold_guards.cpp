#include "passes/liveness.h"
#include "passes/optimisations.h"
#include "program/traversal.h"

namespace leapp {
namespace {

bool is_guard(RegionId /*region*/, const Operation& operation) {
  return std::holds_alternative<Guard>(operation.action);
}

/// The buffers that two calls may find with different contents. Scratch is not one: no call relies on it.
std::set<BufferId> varying_at_start(const Region& region) {
  std::set<BufferId> varying;
  for (const BufferId id : region.buffers.ids()) {
    if (region.buffers[id].kind == BufferKind::kPort) varying.insert(id);
  }
  for (const Operation& operation : region.call.operations) {
    for (const BufferId id : operation.writes) {
      if (region.buffers[id].kind == BufferKind::kPersistent) varying.insert(id);
    }
  }
  return varying;
}

/// Returns the numbers of the operations that may find other values in one call than in another.
std::set<uint32_t> varying_operations(const Program& program, const Region& region) {
  std::set<uint32_t> numbers;
  std::set<BufferId> varying = varying_at_start(region);
  for (const Operation& operation : region.call.operations) {
    if (traits_of(program, operation.action).reads_clock ||
        std::ranges::any_of(operation.reads, [&](BufferId read) { return varying.contains(read); })) {
      numbers.insert(operation.number);
      varying.insert(operation.writes.begin(), operation.writes.end());
    } else if (const std::optional<BufferId> covered = covered_buffer(region, operation.action)) {
      varying.erase(*covered);
    }
  }
  return numbers;
}

}  // namespace

OperationFilter fallible_guards(const Program& program) {
  Table<RegionId, std::set<uint32_t>> varying;
  for (const Region& region : program.regions) varying.add(varying_operations(program, region));
  return [varying](RegionId region, const Operation& operation) {
    return is_guard(region, operation) && varying[region].contains(operation.number);
  };
}

Program fold_guards(Program program) {
  // Operations that were dead already are for `prune` to remove. While they stay, so must their inputs.
  const std::set<PortRef> results = results_of(program);
  const Table<RegionId, RegionLiveness> before = find_liveness(program, results, is_guard);
  const OperationFilter fallible = fallible_guards(program);
  const auto pinned = [&](RegionId region, const Operation& operation) {
    return fallible(region, operation) || !before[region].is_live(operation);
  };
  keep_live_operations(program, find_liveness(program, results, pinned));
  return program;
}

}  // namespace leapp
