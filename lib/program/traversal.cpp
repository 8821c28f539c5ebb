#include "program/traversal.h"

namespace leapp {

std::vector<BufferId> buffers_named(const Operation& operation) {
  std::vector<BufferId> named;
  for_each_buffer(operation, [&](BufferId id) { named.push_back(id); });
  sort_unique(named);
  return named;
}

void replace_buffers(Operation& operation, const Table<BufferId, BufferId>& replacements) {
  for_each_buffer(operation, [&](BufferId& id) { id = replacements[id]; });
  for_each_nested(operation, [](Operation& each) {
    sort_unique(each.reads);
    sort_unique(each.writes);
  });
}

void replace_buffers(Region& region, const Table<BufferId, BufferId>& replacements) {
  for (Port& port : region.ports) {
    if (!port.pruned) port.buffer = replacements[port.buffer];
    if (!port.pruned && port.role == PortRole::kState) port.next = replacements[port.next];
  }
  for (Block* block : {&region.load, &region.call}) {
    for (Operation& operation : block->operations) replace_buffers(operation, replacements);
  }
}

bool has_control_flow(const Program& program, const Region& region) {
  return std::ranges::count(region.buffers, BufferKind::kCondition, &Buffer::kind) != 0 ||
         std::ranges::any_of(region.call.operations, [&](const Operation& operation) {
           return traits_of(program, operation.action).has_blocks;
         });
}

std::set<ModuleId> modules_launched(const Program& program, const Region& region) {
  std::set<ModuleId> modules;
  for_each_operand<KernelId>(region, [&](KernelId id) { modules.insert(program.kernels[id].module); });
  return modules;
}

std::set<BufferId> covered_first(const Region& region, std::span<const Operation> operations) {
  std::set<BufferId> used;
  std::set<BufferId> covered;
  for (const Operation& operation : operations) {
    used.insert(operation.reads.begin(), operation.reads.end());
    for (const BufferId id : operation.writes) {
      if (used.insert(id).second && covered_buffer(region, operation.action) == id) covered.insert(id);
    }
  }
  return covered;
}

bool has_scalars(const Program& program, const Region& region) {
  return std::ranges::any_of(all_operations(region), [&](const Operation* operation) {
    return traits_of(program, operation->action).has_scalars;
  });
}

}  // namespace leapp
