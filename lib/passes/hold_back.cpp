#include <algorithm>
#include <ranges>

#include "passes/buffer_uses.h"
#include "passes/optimisations.h"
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
  Table<OperationId, size_t> latest(region.call.operations.size(), critical_path(region.call).size() - 1);
  const std::vector<OperationId> ids = region.call.operations.ids();
  for (const OperationId id : std::views::reverse(ids)) {
    for (const OperationId earlier : region.call.operations[id].after)
      latest[earlier] = std::min(latest[earlier], latest[id] - 1);
  }
  return latest;
}

std::set<OperationId> first_users_of_large_scratch(const Region& region) {
  const Table<BufferId, BufferUses> uses = find_uses(region);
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
  Table<OperationId, size_t> starts(region.call.operations.size());
  const std::set<OperationId> starters = first_users_of_large_scratch(region);
  // For each step, the operation with the least slack among those so far that start then.
  std::vector<OperationId> tightest;
  std::optional<Region> held;
  for (const OperationId id : region.call.operations.ids()) {
    size_t& start = starts[id];
    for (const OperationId earlier : region.call.operations[id].after)
      start = std::max(start, starts[earlier] + 1);
    if (starters.contains(id) && latest[id] >= start + kLeastSlack && tightest.size() > start) {
      start = std::min(tightest.size(), latest[id] - kSpareSteps);
      if (!held) held = region;
      std::vector<OperationId>& after = held->call.operations[id].after;
      after.insert(std::ranges::lower_bound(after, tightest[start - 1]), tightest[start - 1]);
    }
    if (start == tightest.size()) tightest.push_back(id);
    if (latest[id] < latest[tightest[start]]) tightest[start] = id;
  }
  return held;
}

}  // namespace leapp
