#include "passes/hold_back.h"

#include <algorithm>
#include <ranges>

#include "passes/uses.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

constexpr uint64_t kLargeBytes = uint64_t{64} << 10;

/// Operations do not take equally long, so one that is held back keeps this many steps to spare.
constexpr size_t kSpareSteps = 2;

/// One with less slack than this is on a branch that should run side by side with the others.
constexpr size_t kLeastSlack = 8;

/// For each operation, the last step at which it can start without making the critical path longer.
Table<OperationId, size_t> latest_starts(const Region& region) {
  Table<OperationId, size_t> latest(region.operations.size(), critical_path_length(region) - 1);
  const std::vector<OperationId> ids = region.operations.ids();
  for (const OperationId id : std::views::reverse(ids)) {
    if (region.operations[id].at_load) break;
    for (const OperationId earlier : region.operations[id].after)
      latest[earlier] = std::min(latest[earlier], latest[id] - 1);
  }
  return latest;
}

std::set<OperationId> first_users_of_large_scratch(const Region& region) {
  const Table<BufferId, Uses> uses = find_uses(region);
  std::set<OperationId> users;
  for (const BufferId id : region.buffers.ids()) {
    const Buffer& buffer = region.buffers[id];
    if (is_plain_scratch(buffer) && buffer.size_bytes >= kLargeBytes && !uses[id].all.empty())
      users.insert(uses[id].all.front());
  }
  return users;
}

}  // namespace

std::optional<Region> hold_back_early_starters(const Region& region) {
  const Table<OperationId, size_t> latest = latest_starts(region);
  Table<OperationId, size_t> starts(region.operations.size());
  const std::set<OperationId> starters = first_users_of_large_scratch(region);
  std::vector<OperationId>
      pacers;  // for each step, the operation so far that starts then and has least slack
  std::optional<Region> held;
  for (const OperationId id : region.operations.ids()) {
    if (region.operations[id].at_load) continue;
    size_t& start = starts[id];
    for (const OperationId earlier : region.operations[id].after)
      start = std::max(start, starts[earlier] + 1);
    if (starters.contains(id) && latest[id] >= start + kLeastSlack && pacers.size() > start) {
      start = std::min(pacers.size(), latest[id] - kSpareSteps);
      if (!held) held = region;
      std::vector<OperationId>& after = held->operations[id].after;
      after.insert(std::ranges::lower_bound(after, pacers[start - 1]), pacers[start - 1]);
    }
    if (start == pacers.size()) pacers.push_back(id);
    if (latest[id] < latest[pacers[start]]) pacers[start] = id;
  }
  return held;
}

}  // namespace leapp
