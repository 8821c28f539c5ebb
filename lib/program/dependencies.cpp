#include "program/dependencies.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "program/actions.h"

namespace leapp {
namespace {

/// The operations that a new use of one buffer may have to wait for.
struct LatestUsers {
  std::optional<OperationId> writer;
  std::vector<OperationId> readers;  ///< since that write
};

/// Drops each dependency that another of them has directly. That keeps graphs small at linear cost.
std::vector<OperationId> without_implied(const Block& block, const std::set<OperationId>& needed) {
  std::set<OperationId> kept = needed;
  for (const OperationId id : needed) {
    const std::vector<OperationId>& implied = block.operations[id].after;
    if (implied.size() > needed.size()) {
      std::erase_if(kept, [&](OperationId other) { return std::ranges::binary_search(implied, other); });
    } else {
      for (const OperationId other : implied) kept.erase(other);
    }
  }
  return {kept.begin(), kept.end()};
}

}  // namespace

void add_dependencies(const Program& program, Block& block) {
  std::unordered_map<BufferId, LatestUsers> users;
  std::set<OperationId> unfollowed;  // no operation depends on these yet
  std::optional<OperationId> last_alone;
  std::optional<OperationId> last_possible_barrier;
  for (const OperationId id : block.operations.ids()) {
    Operation& operation = block.operations[id];
    const Traits traits = traits_of(program, operation.action);
    std::set<OperationId> needed = traits.runs_alone ? unfollowed : std::set<OperationId>{};
    needed.insert(operation.after.begin(), operation.after.end());
    if (last_alone) needed.insert(*last_alone);
    if (traits.may_hide_a_barrier) {
      if (const auto earlier = std::exchange(last_possible_barrier, id)) needed.insert(*earlier);
    }
    for (const BufferId buffer : operation.reads) {
      if (users[buffer].writer) needed.insert(*users[buffer].writer);
      users[buffer].readers.push_back(id);
    }
    for (const BufferId buffer : operation.writes) {
      if (users[buffer].writer) needed.insert(*users[buffer].writer);
      needed.insert(users[buffer].readers.begin(), users[buffer].readers.end());
      users[buffer] = {.writer = id};
    }
    needed.erase(id);
    operation.after = without_implied(block, needed);
    for (const OperationId earlier : needed) unfollowed.erase(earlier);
    unfollowed.insert(id);
    if (traits.runs_alone) last_alone = id;
  }
}

std::vector<OperationId> critical_path(const Block& block) {
  Table<OperationId, size_t> depths;
  const auto deepest = [&](const std::vector<OperationId>& ids) -> std::optional<OperationId> {
    if (ids.empty()) return std::nullopt;
    return std::ranges::max(ids, {}, [&](OperationId id) { return depths[id]; });
  };
  for (const Operation& operation : block.operations) {
    const std::optional<OperationId> previous = deepest(operation.after);
    depths.add(previous ? depths[*previous] + 1 : 0);
  }
  std::vector<OperationId> path;
  for (auto id = deepest(depths.ids()); id; id = deepest(block.operations[*id].after)) path.push_back(*id);
  std::ranges::reverse(path);
  return path;
}

}  // namespace leapp
