#pragma once

// Walks over the operations of a region, and over the places that refer to its buffers. Each template takes
// a const or a mutable argument.

#include <algorithm>
#include <set>
#include <span>

#include "program/actions.h"

namespace leapp {

template <typename Id>
void sort_unique(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

/// Returns every operation of the region: those of the load block, and then those of the call block. The
/// operations that are nested in an action come after the operation that has that action.
template <MaybeConst<Region> AnyRegion>
auto all_operations(AnyRegion& region) {
  std::vector<decltype(region.call.operations.data())> found;
  const auto add = [&](const auto& self, auto& block) -> void {
    for (auto& operation : block.operations) {
      found.push_back(&operation);
      for_each_operand<Block>(operation.action, [&](auto& nested) { self(self, nested); });
    }
  };
  add(add, region.load);
  add(add, region.call);
  return found;
}

/// Calls `visit` with each operand of the type `Operand` in any operation of the region.
template <typename Operand>
void for_each_operand(MaybeConst<Region> auto& region, auto&& visit) {
  for (auto* operation : all_operations(region)) for_each_operand<Operand>(operation->action, visit);
}

/// Calls `visit` with each BufferId in the operation. One buffer may be visited several times.
void for_each_buffer(MaybeConst<Operation> auto& operation, auto&& visit) {
  for (auto& id : operation.reads) visit(id);
  for (auto& id : operation.writes) visit(id);
  for_each_operand<Address>(operation.action, [&](auto& address) { visit(address.buffer); });
}

/// Returns the buffers that the operation reads, writes or has a pointer to, sorted.
std::vector<BufferId> buffers_named(const Operation& operation);

/// Makes every port and operation of the region refer to `replacements[id]` where it referred to `id`.
void replace_buffers(Region& region, const Table<BufferId, BufferId>& replacements);
void replace_buffers(Operation& operation, const Table<BufferId, BufferId>& replacements);

/// Returns the modules from which the region launches kernels.
std::set<ModuleId> modules_launched(const Program& program, const Region& region);

/// Returns the buffers whose first use among these operations covers them; see `covered_buffer`.
std::set<BufferId> covered_first(const Region& region, std::span<const Operation> operations);

}  // namespace leapp
