#include "runtime/sharing.h"

#include <map>
#include <set>

namespace leapp {
namespace {

/// For each buffer, those that cannot be shared unless it is.
Table<BufferId, std::vector<BufferId>> find_dependants(const Region& region) {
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
  return dependants;
}

std::set<BufferId> find_private_buffers(const Region& region) {
  const Table<BufferId, std::vector<BufferId>> dependants = find_dependants(region);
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
  for (const Operation& operation : region.operations) {
    if (const auto* launch = std::get_if<Launch>(&operation.action)) {
      module_is_private[program.kernels[launch->kernel].module] = false;
    }
  }
  const std::set<BufferId> private_buffers = find_private_buffers(region);
  for (const BufferId id : region.buffers.ids()) {
    const bool is_private = private_buffers.contains(id);
    (is_private ? sharing.per_session : sharing.shared).buffers.push_back(id);
    if (const auto& global = region.buffers[id].global) module_is_private[global->module] = is_private;
  }
  for (const auto& [id, is_private] : module_is_private) {
    (is_private ? sharing.per_session : sharing.shared).modules.push_back(id);
  }
  return sharing;
}

}  // namespace leapp
