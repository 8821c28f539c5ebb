#include "runtime/sharing.h"

#include <map>
#include <set>

#include "program/traversal.h"

namespace leapp {
namespace {

/// For each buffer, those that cannot be shared unless it is.
Table<BufferId, std::vector<BufferId>> find_dependants(const Program& program, const Region& region) {
  Table<BufferId, std::vector<BufferId>> dependants(region.buffers.size());
  std::map<ModuleId, BufferId> first_variables;
  for (const BufferId id : region.buffers.ids()) {
    const Buffer& buffer = region.buffers[id];
    for (const Relocation& pointer : buffer.relocations) dependants[pointer.target.buffer].push_back(id);
    if (!buffer.global) continue;
    const BufferId first = first_variables.try_emplace(buffer.global->module, id).first->second;
    dependants[first].push_back(id);
    dependants[id].push_back(first);
  }
  for (const Operation& operation : region.load.operations) {
    const std::vector<BufferId> named = buffers_named(operation);
    for (const BufferId id : named) {
      dependants[id].push_back(named.front());
      dependants[named.front()].push_back(id);
      for_each_operand<KernelId>(operation.action, [&](KernelId kernel) {
        const auto variable = first_variables.find(program.kernels[kernel].module);
        if (variable != first_variables.end()) dependants[variable->second].push_back(id);
      });
    }
  }
  return dependants;
}

std::set<BufferId> find_private_buffers(const Program& program, const Region& region) {
  const Table<BufferId, std::vector<BufferId>> dependants = find_dependants(program, region);
  std::vector<BufferId> pending = region.buffers.ids();
  std::erase_if(pending, [&](BufferId id) { return region.buffers[id].kind == BufferKind::kConstant; });
  std::set<BufferId> found;
  while (!pending.empty()) {
    const BufferId id = pending.back();
    pending.pop_back();
    if (found.insert(id).second) pending.insert(pending.end(), dependants[id].begin(), dependants[id].end());
  }
  return found;
}

}  // namespace

Sharing divide_region(const Program& program, const Region& region) {
  Sharing sharing;
  std::map<ModuleId, bool> module_is_private;
  for (const ModuleId id : modules_launched(program, region)) module_is_private[id] = false;
  const std::set<BufferId> private_buffers = find_private_buffers(program, region);
  for (const BufferId id : region.buffers.ids()) {
    const bool is_private = private_buffers.contains(id);
    (is_private ? sharing.per_session : sharing.shared).buffers.push_back(id);
    if (const auto& global = region.buffers[id].global) module_is_private[global->module] = is_private;
  }
  for (const auto& [id, is_private] : module_is_private) {
    (is_private ? sharing.per_session : sharing.shared).modules.push_back(id);
  }
  for (const OperationId id : region.load.operations.ids()) {
    const std::vector<BufferId> named = buffers_named(region.load.operations[id]);
    if (named.empty()) continue;
    (private_buffers.contains(named.front()) ? sharing.per_session : sharing.shared)
        .load_operations.push_back(id);
  }
  return sharing;
}

std::set<BufferId> used_only_at_load(const Region& region) {
  std::set<BufferId> spent;
  for (const Operation& operation : region.load.operations)
    for_each_buffer(operation, [&](BufferId id) { spent.insert(id); });
  for (const Operation& operation : region.call.operations)
    for_each_buffer(operation, [&](BufferId id) { spent.erase(id); });
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) spent.erase(pointer.target.buffer);
  }
  return spent;
}

}  // namespace leapp
