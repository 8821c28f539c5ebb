#include "passes/rename.h"

#include <algorithm>

#include "passes/uses.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

bool may_load_addresses(const Program& program, const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.action);
  if (launch == nullptr) return false;
  const Effects& effects = program.kernels[launch->kernel].effects;
  return !effects.analysed() || effects.reads.indirect != Roots{} || effects.writes.indirect != Roots{};
}

/// An address that was put in memory before a split would still lead to the old part after it. This finds the
/// buffers for which some launch might use one, beside a parameter of its own.
std::set<BufferId> find_unsplittable(const Program& program, const Region& region) {
  std::set<BufferId> found = reached_through_memory(region);
  const Table<BufferId, Uses> uses = find_uses(region);
  for (const OperationId id : region.operations.ids()) {
    const Operation& operation = region.operations[id];
    if (!may_load_addresses(program, operation)) continue;
    // For each buffer that it reads, the end of the stretch in which an address may have been put there.
    std::vector<std::pair<uint32_t, BufferId>> written_until;
    for (const BufferId read : operation.reads) {
      const std::vector<OperationId>& writers = uses[read].writers;
      const auto later = std::ranges::lower_bound(writers, id);
      if (region.buffers[read].kind != BufferKind::kScratch && !writers.empty() &&
          region.buffers[read].kind != BufferKind::kPort) {
        written_until.emplace_back(region.operations.size(), read);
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

void rename_region(const Program& program, Region& region) {
  if (region.buffers.empty()) return;
  const std::set<BufferId> unsplittable = find_unsplittable(program, region);
  Table<BufferId, BufferId> parts = no_replacements(region);
  Table<BufferId, uint8_t> used(region.buffers.size());
  uint32_t number = std::ranges::max_element(region.buffers, {}, &Buffer::number)->number;
  for (Operation& operation : region.operations) {
    for (const BufferId id : operation.writes) {
      if (used[id] == 0 || !is_plain_scratch(region.buffers[id]) || unsplittable.contains(id) ||
          !covers(region, operation, id))
        continue;
      Buffer part = region.buffers[id];
      part.number = ++number;
      parts[id] = region.buffers.add(std::move(part));
    }
    visit_buffers(operation, [&](BufferId id) { used[id] = 1; });
    replace_buffers(operation, parts);
  }
  if (region.buffers.size() != used.size()) link_operations(program, region);
}

}  // namespace

Program rename_scratch(Program program) {
  for (Region& region : program.regions) rename_region(program, region);
  return program;
}

}  // namespace leapp
