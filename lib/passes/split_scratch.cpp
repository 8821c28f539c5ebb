#include "passes/buffer_uses.h"
#include "passes/optimisations.h"
#include "program/editor.h"

namespace leapp {
namespace {

/// An address that was put in memory before a split would still lead to the old part after it. This finds the
/// buffers for which some launch might use one, beside a parameter of its own.
std::set<BufferId> find_unsplittable(const Program& program, const Region& region) {
  std::set<BufferId> found = reached_through_memory(region);
  const Table<BufferId, BufferUses> uses = find_uses(region);
  for (const OperationId id : region.call.operations.ids()) {
    const Operation& operation = region.call.operations[id];
    if (!traits_of(program, operation.action).loads_addresses) continue;
    // For each buffer that it reads, the end of the stretch in which an address may have been put there.
    std::vector<std::pair<uint32_t, BufferId>> written_until;
    for (const BufferId read : operation.reads) {
      const std::vector<OperationId>& writers = uses[read].writers;
      const auto later = std::ranges::lower_bound(writers, id);
      if (region.buffers[read].kind != BufferKind::kScratch && !writers.empty() &&
          region.buffers[read].kind != BufferKind::kPort) {
        written_until.emplace_back(region.call.operations.size(), read);
      } else if (later != writers.begin()) {
        written_until.emplace_back(index_of(*std::prev(later)) + 1, read);
      }
    }
    std::ranges::sort(written_until, std::greater{});
    for (const BufferId used : buffers_named(operation)) {
      const auto other =
          std::ranges::find_if(written_until, [&](auto entry) { return entry.second != used; });
      if (other != written_until.end() && other->first > index_of(uses[used].all.front())) found.insert(used);
    }
  }
  return found;
}

void split_region(const Program& program, Region& region) {
  const std::set<BufferId> unsplittable = find_unsplittable(program, region);
  RegionEditor editor{program, region, "rename"};
  Table<BufferId, BufferId> parts = no_replacements(region);
  Table<BufferId, uint8_t> used(region.buffers.size());
  for (const OperationId at : region.call.operations.ids()) {
    Operation& operation = region.call.operations[at];
    const std::optional<BufferId> id = covered_buffer(region, operation.action);
    if (id && used[*id] != 0 && is_plain_scratch(region.buffers[*id]) && !unsplittable.contains(*id))
      parts[*id] = editor.split_buffer(parts[*id], at);
    for_each_buffer(operation, [&](BufferId each) { used[each] = 1; });
    replace_buffers(operation, parts);
  }
  editor.finish();
}

}  // namespace

Program split_scratch(Program program) {
  for (Region& region : program.regions) split_region(program, region);
  return program;
}

}  // namespace leapp
