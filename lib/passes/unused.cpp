#include "passes/unused.h"

#include "program/traversal.h"

namespace leapp {
namespace {

/// Keeps the `used` items, in order, and returns the new id of each by its old one.
template <typename Id, typename Item>
Table<Id, Id> compact(Table<Id, Item>& table, const std::set<Id>& used) {
  Table<Id, Id> renumbered(table.size());
  size_t count = 0;
  for (const Id id : used) {
    renumbered[id] = static_cast<Id>(count++);
    if (renumbered[id] != id) table[renumbered[id]] = std::move(table[id]);
  }
  table.resize(count);
  return renumbered;
}

/// Keeps the items that `mentions` point at, and updates those.
template <typename Id, typename Item>
void keep_mentioned(Table<Id, Item>& table, const std::vector<Id*>& mentions) {
  std::set<Id> used;
  for (const Id* id : mentions) used.insert(*id);
  const Table<Id, Id> renumbered = compact(table, used);
  for (Id* id : mentions) *id = renumbered[*id];
}

void remove_unused_buffers(Region& region) {
  std::set<BufferId> used;
  for (const Port& port : region.ports) {
    if (!port.pruned) used.insert({port.buffer, port.role == PortRole::kState ? port.next : port.buffer});
  }
  for (const Operation* operation : all_operations(region))
    for_each_buffer(*operation, [&](BufferId id) { used.insert(id); });
  const Table<BufferId, BufferId> renumbered =
      compact(region.buffers, with_pointees(region, std::move(used)));
  replace_buffers(region, renumbered);
  for (Buffer& buffer : region.buffers) {
    for (Relocation& pointer : buffer.relocations) pointer.target.buffer = renumbered[pointer.target.buffer];
  }
}

}  // namespace

std::set<BufferId> with_pointees(const Region& region, std::set<BufferId> buffers) {
  std::vector<BufferId> pending{buffers.begin(), buffers.end()};
  while (!pending.empty()) {
    const Buffer& buffer = region.buffers[pending.back()];
    pending.pop_back();
    for (const Relocation& relocation : buffer.relocations) {
      if (buffers.insert(relocation.target.buffer).second) pending.push_back(relocation.target.buffer);
    }
  }
  return buffers;
}

Program remove_unused(Program program) {
  std::vector<KernelId*> kernels;
  std::vector<ModuleId*> modules;
  for (Region& region : program.regions) {
    remove_unused_buffers(region);
    for_each_operand<KernelId>(region, [&](KernelId& id) { kernels.push_back(&id); });
    for (Buffer& buffer : region.buffers) {
      if (buffer.global) modules.push_back(&buffer.global->module);
    }
  }
  keep_mentioned(program.kernels, kernels);
  for (Kernel& kernel : program.kernels) modules.push_back(&kernel.module);
  keep_mentioned(program.modules, modules);
  return program;
}

Program region_alone(const Program& program, RegionId region) {
  Program alone{.target = program.target, .modules = program.modules, .kernels = program.kernels};
  alone.regions.add(program.regions[region]);
  return alone;
}

Program extract_region(const Program& program, RegionId region) {
  return remove_unused(region_alone(program, region));
}

RegionView::RegionView(const Program& program, RegionId region, Program (*separate)(const Program&, RegionId))
    : program_(program) {
  if (program.regions.size() > 1 || !program.edges.empty() || !program.removed_regions.empty())
    copy_ = separate(program, region);
}

}  // namespace leapp
