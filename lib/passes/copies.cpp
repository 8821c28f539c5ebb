#include "passes/copies.h"

#include <algorithm>

#include "passes/forward.h"
#include "passes/liveness.h"
#include "passes/uses.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

bool is_transfer(const Operation& operation) {
  return std::holds_alternative<Copy>(operation.action) || std::holds_alternative<Fill>(operation.action);
}

/// Launches that nothing needs are for `prune` to remove.
void drop_dead_transfers(Program& program) {
  OperationSets pinned;
  for (const Region& region : program.regions) {
    std::set<OperationId>& others = pinned.emplace_back();
    for (const OperationId id : region.operations.ids()) {
      if (!is_transfer(region.operations[id])) others.insert(others.end(), id);
    }
  }
  const Table<RegionId, RegionLiveness> live = find_liveness(program, results_of(program), pinned);
  for (const RegionId id : program.regions.ids()) {
    if (!std::ranges::all_of(live[id].operations, [](const auto& need) { return need.has_value(); }))
      keep_live_operations(program, program.regions[id], live[id]);
  }
}

Address beyond(Address address, uint64_t size_bytes) {
  address.offset_bytes += static_cast<int64_t>(size_bytes);
  return address;
}

/// The one fill that does the work of both, if `second` begins where `first` ends.
std::optional<Action> joined(Fill first, const Fill& second) {
  if (first.rows != 1 || second.rows != 1 || first.value != second.value ||
      first.element_bytes != second.element_bytes ||
      beyond(first.target, first.columns * first.element_bytes) != second.target)
    return std::nullopt;
  first.columns += second.columns;
  return first;
}

std::optional<Action> joined(Copy first, const Copy& second) {
  const uint64_t size = first.pattern.run_bytes;
  if (!first.pattern.loops.empty() || !second.pattern.loops.empty() ||
      first.source.buffer == first.target.buffer || beyond(first.source, size) != second.source ||
      beyond(first.target, size) != second.target)
    return std::nullopt;
  first.pattern.run_bytes += second.pattern.run_bytes;
  return first;
}

template <typename Transfer>
std::optional<Action> joined_either_way(const Action& one, const Action& other) {
  const auto* first = std::get_if<Transfer>(&one);
  const auto* second = std::get_if<Transfer>(&other);
  if (first == nullptr || second == nullptr) return std::nullopt;
  const std::optional<Action> forwards = joined(*first, *second);
  return forwards ? forwards : joined(*second, *first);
}

/// A transfer moves up into the last operation that used its target, if nothing has written its source since
/// and no guard lies between them.
void merge_transfers(const Program& program, Region& region) {
  Table<OperationId, Operation> merged;
  Table<BufferId, std::optional<OperationId>> last_user(region.buffers.size());
  Table<BufferId, std::optional<OperationId>> last_writer(region.buffers.size());
  std::optional<OperationId> last_alone;
  const auto merge = [&](const Operation& transfer) {
    const std::optional<OperationId> earlier = last_user[transfer.writes.front()];
    if (earlier <= last_alone || merged[*earlier].at_load != transfer.at_load) return false;
    if (!transfer.reads.empty() && last_writer[transfer.reads.front()] > earlier) return false;
    Action& action = merged[*earlier].action;
    std::optional<Action> both = joined_either_way<Fill>(action, transfer.action);
    if (!both) both = joined_either_way<Copy>(action, transfer.action);
    if (both) action = *both;
    return both.has_value();
  };
  for (Operation& operation : region.operations) {
    if (is_transfer(operation) && merge(operation)) continue;
    const OperationId id = merged.add(std::move(operation));
    visit_buffers(merged[id], [&](BufferId buffer) { last_user[buffer] = id; });
    for (const BufferId buffer : merged[id].writes) last_writer[buffer] = id;
    if (runs_alone(program, merged[id])) last_alone = id;
  }
  const bool changed = merged.size() != region.operations.size();
  region.operations = std::move(merged);
  if (changed) link_operations(program, region);
}

}  // namespace

Program simplify_copies(Program program) {
  drop_dead_transfers(program);
  for (Region& region : program.regions) {
    merge_transfers(program, region);
    forward_copies(program, region);
  }
  return program;
}

}  // namespace leapp
