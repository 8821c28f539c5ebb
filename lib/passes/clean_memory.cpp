#include "passes/clean_memory.h"

#include "passes/buffer_uses.h"
#include "program/editor.h"

namespace leapp {

std::set<BufferId> uncovered_buffers(const Region& region) {
  const Table<BufferId, BufferUses> uses = find_uses(region);
  std::set<BufferId> uncovered;
  for (const BufferId id : region.buffers.ids()) {
    if (region.buffers[id].kind == BufferKind::kScratch && !region.buffers[id].global) uncovered.insert(id);
  }
  for (const Port& port : region.ports) {
    if (!port.pruned && !uses[port.buffer].writers.empty() && region.buffers[port.buffer].initial.empty())
      uncovered.insert(port.buffer);
  }
  for (const Port& port : region.ports) {
    if (!port.pruned && port.role != PortRole::kOutput) uncovered.erase(port.buffer);  // a call fills it
  }
  for (const BufferId id : covered_first(region, region.call.operations)) uncovered.erase(id);
  return uncovered;
}

void keep_memory_clean(const Program& program, Region& region) {
  RegionEditor editor{program, region, "clean-memory"};
  for (const BufferId id : uncovered_buffers(region)) {
    Buffer& buffer = region.buffers[id];
    if (buffer.kind == BufferKind::kScratch) {
      buffer.kind = BufferKind::kPersistent;
    } else {
      editor.prepend(make_operation(Fill{.target = {id}, .columns = buffer.size_bytes}));
    }
  }
  editor.finish();
  region.notes.push_back(
      {true,
       "the program reads new memory before writing it, which held zeros while it was traced; "
       "its model clears its outputs and keeps each buffer apart, and so needs more memory"});
}

}  // namespace leapp
