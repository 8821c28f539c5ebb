#include "runtime/sharing.h"

#include <map>
#include <set>

namespace leapp {
namespace {

/// What an operation touches or is given a pointer into.
std::vector<BufferId> named_by(const Operation& operation) {
  std::vector<BufferId> named = operation.reads;
  named.insert(named.end(), operation.writes.begin(), operation.writes.end());
  if (const auto* launch = std::get_if<Launch>(&operation.action)) {
    for (const Relocation& pointer : launch->relocations) named.push_back(pointer.target.buffer);
  }
  return named;
}

std::optional<ModuleId> module_of(const Program& program, const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.action);
  return launch == nullptr ? std::nullopt : std::optional{program.kernels[launch->kernel].module};
}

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
  for (const Operation& operation : region.operations) {
    if (!operation.at_load) break;
    const std::vector<BufferId> named = named_by(operation);
    const std::optional<ModuleId> module = module_of(program, operation);
    for (const BufferId id : named) {
      dependants[id].push_back(named.front());
      dependants[named.front()].push_back(id);
      if (module && first_variables.contains(*module)) dependants[first_variables.at(*module)].push_back(id);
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
  for (const Operation& operation : region.operations) {
    if (const std::optional<ModuleId> module = module_of(program, operation))
      module_is_private[*module] = false;
  }
  const std::set<BufferId> private_buffers = find_private_buffers(program, region);
  for (const BufferId id : region.buffers.ids()) {
    const bool is_private = private_buffers.contains(id);
    (is_private ? sharing.per_session : sharing.shared).buffers.push_back(id);
    if (const auto& global = region.buffers[id].global) module_is_private[global->module] = is_private;
  }
  for (const auto& [id, is_private] : module_is_private) {
    (is_private ? sharing.per_session : sharing.shared).modules.push_back(id);
  }
  for (const OperationId id : region.operations.ids()) {
    if (!region.operations[id].at_load) break;
    const std::vector<BufferId> named = named_by(region.operations[id]);
    if (named.empty()) continue;
    (private_buffers.contains(named.front()) ? sharing.per_session : sharing.shared)
        .load_operations.push_back(id);
  }
  return sharing;
}

std::set<BufferId> used_only_at_load(const Region& region) {
  std::set<BufferId> spent;
  for (const Operation& operation : region.operations) {
    if (!operation.at_load && spent.empty()) return spent;
    for (const BufferId id : named_by(operation)) {
      if (operation.at_load) {
        spent.insert(id);
      } else {
        spent.erase(id);
      }
    }
  }
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) spent.erase(pointer.target.buffer);
  }
  return spent;
}

}  // namespace leapp
