#include "container/format1.h"

#include <ranges>

#include "program/observations.h"
#include "program/traversal.h"

namespace leapp::format1 {
namespace {

/// A trace numbered the eager operations first, and its observations say how many there are.
void mark_recovery_additions(Region& region) {
  if (region.observations.empty()) return;
  const uint32_t eager = count_eager_operations(region);
  for (Operation& operation : region.call.operations) {
    if (operation.number >= eager) operation.origin = {.added_by = "recovery"};
  }
}

/// A lowered guard followed a fill and a launch that write its verdict, and the launch read one new constant.
void mark_guard_additions(Region& region) {
  std::set<BufferId> verdicts;
  for (Operation& operation : region.call.operations | std::views::reverse) {
    const auto* guard = std::get_if<Guard>(&operation.action);
    if (guard != nullptr && guard->lowered) verdicts.insert(guard->source.buffer);
    if (operation.writes.size() != 1 || !verdicts.contains(operation.writes.front())) continue;
    operation.origin = {.added_by = "lower-guards"};
    for (const BufferId id : operation.reads) {
      if (id == operation.writes.front() || index_of(id) + 1 == index_of(operation.writes.front()))
        region.buffers[id].origin = {.added_by = "lower-guards"};
    }
  }
}

/// Export did not record which buffers it split or merged, only that it did. A buffer certainly holds what
/// the eager one of its number held if nothing writes it, or if it is no port and one launch writes it.
/// Scratch that nothing reads is the exception: it may be a split part whose covering fill or copy was
/// removed.
void forget_doubtful_origins(Region& region) {
  const auto rewrote_buffers = [](const Note& note) {
    return (note.text.starts_with("export pass 'rename'") || note.text.starts_with("export pass 'copies'") ||
            note.text.starts_with("export pass 'repeats'")) &&
           !note.text.ends_with("switched off");
  };
  if (std::ranges::none_of(region.notes, rewrote_buffers)) return;
  std::set<BufferId> read;
  std::set<BufferId> written;
  for (const Operation* operation : all_operations(region)) {
    read.insert(operation->reads.begin(), operation->reads.end());
    for (const BufferId id : operation->writes) {
      Buffer& buffer = region.buffers[id];
      if (!written.insert(id).second || buffer.kind == BufferKind::kPort ||
          covered_buffer(region, operation->action))
        buffer.origin = {.added_by = "export"};
    }
  }
  for (const BufferId id : region.buffers.ids()) {
    if (region.buffers[id].kind == BufferKind::kScratch && !read.contains(id))
      region.buffers[id].origin = {.added_by = "export"};
  }
}

}  // namespace

void separate_load_block(const JsonValue& operations, Region& region) {
  Table<OperationId, Operation> all = std::exchange(region.call.operations, {});
  const std::vector<JsonValue> entries = operations.items();
  for (const OperationId id : all.ids()) {
    const std::optional<JsonValue> flag = entries[index_of(id)].find("at_load");
    const bool at_load = flag && flag->boolean();
    if (at_load && !region.call.operations.empty()) throw flag->error("follows an operation of the call");
    for (OperationId& earlier : all[id].after)
      earlier = static_cast<OperationId>(index_of(earlier) - (at_load ? 0 : region.load.operations.size()));
    (at_load ? region.load : region.call).operations.add(std::move(all[id]));
  }
}

PortOrigin read_port_origin(const JsonValue& port, PortRole role) {
  if (port["declared"].boolean()) return PortOrigin::kDeclared;
  if (role == PortRole::kInput) return PortOrigin::kRemovedRegion;
  return role == PortRole::kState ? PortOrigin::kFoundState : PortOrigin::kInternal;
}

void correct_origins(Archive& archive) {
  for (Region& region : archive.program.regions) {
    mark_recovery_additions(region);
    mark_guard_additions(region);
    if (archive.model) forget_doubtful_origins(region);
  }
}

}  // namespace leapp::format1
