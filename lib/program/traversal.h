#pragma once

// Walks over the operations of a region, and over the places that refer to its buffers. Each template takes
// a const or a mutable argument.

#include <algorithm>
#include <iterator>
#include <set>
#include <span>

#include "program/actions.h"

namespace leapp {

template <typename Id>
void sort_unique(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

/// Calls `visit` with the operation, and then with each operation that is nested in it, at any depth.
void for_each_nested(MaybeConst<Operation> auto& operation, auto&& visit) {
  const auto descend = [&](const auto& self, auto& outer) -> void {
    visit(outer);
    for_each_operand<Block>(outer.action, [&](auto& block) {
      for (auto& inner : block.operations) self(self, inner);
    });
  };
  descend(descend, operation);
}

/// Returns every operation of the block. Those that are nested in an operation come directly after it.
template <MaybeConst<Block> AnyBlock>
auto all_operations(AnyBlock& block) {
  std::vector<decltype(block.operations.data())> found;
  for (auto& operation : block.operations)
    for_each_nested(operation, [&](auto& each) { found.push_back(&each); });
  return found;
}

/// Returns every operation of the region: those of the load block, and then those of the call block.
template <MaybeConst<Region> AnyRegion>
auto all_operations(AnyRegion& region) {
  auto found = all_operations(region.load);
  std::ranges::copy(all_operations(region.call), std::back_inserter(found));
  return found;
}

/// Calls `visit` with each operand of the type `Operand` in any operation of the region.
template <typename Operand>
void for_each_operand(MaybeConst<Region> auto& region, auto&& visit) {
  for (auto* operation : all_operations(region)) for_each_operand<Operand>(operation->action, visit);
}

/// Calls `visit` with each BufferId in the operation and in its blocks. One buffer may be visited several
/// times.
void for_each_buffer(MaybeConst<Operation> auto& operation, auto&& visit) {
  for_each_nested(operation, [&](auto& each) {
    for (auto& id : each.reads) visit(id);
    for (auto& id : each.writes) visit(id);
    for_each_operand<Address>(each.action, [&](auto& address) { visit(address.buffer); });
  });
}

/// Returns the buffers that the operation reads, writes or has a pointer to, sorted.
std::vector<BufferId> buffers_named(const Operation& operation);

/// Makes every port and operation of the region refer to `replacements[id]` where it referred to `id`.
void replace_buffers(Region& region, const Table<BufferId, BufferId>& replacements);
void replace_buffers(Operation& operation, const Table<BufferId, BufferId>& replacements);

/// Returns whether the region has a loop, a branch or a condition.
bool has_control_flow(const Program& program, const Region& region);

/// Returns whether the region binds an argument or assigns a number.
bool has_scalars(const Program& program, const Region& region);

/// Returns the modules from which the region launches kernels.
std::set<ModuleId> modules_launched(const Program& program, const Region& region);

/// Returns the buffers whose first use among these operations covers them; see `covered_buffer`.
std::set<BufferId> covered_first(const Region& region, std::span<const Operation> operations);

}  // namespace leapp
