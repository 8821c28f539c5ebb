#include "runtime/prefetch.h"

#include <algorithm>

namespace leapp {
namespace {

/// Constants that are first read by adjacent steps.
struct Group {
  size_t first_reader = 0;
  uint64_t size_bytes = 0;
  std::vector<BufferId> buffers;
};

std::vector<Group> find_groups(const Program& program, uint64_t cache_bytes,
                               std::span<const CallStep> steps) {
  const uint64_t group_bytes = cache_bytes / 16;
  // A larger constant would push the present operations' data out of the cache. It may also be a table, of
  // which a call reads little.
  const uint64_t most_bytes = cache_bytes / 4;
  const Region& region = program.regions.front();
  std::vector<Group> groups;
  std::set<BufferId> seen;
  for (size_t position = 0; position < steps.size(); ++position) {
    const Operation* operation = operation_of(program, steps[position]);
    if (operation == nullptr) continue;
    for (const BufferId id : operation->reads) {
      const Buffer& buffer = region.buffers[id];
      if (buffer.kind != BufferKind::kConstant || buffer.global || buffer.size_bytes == 0 ||
          buffer.size_bytes > most_bytes || !seen.insert(id).second)
        continue;
      if (groups.empty() || groups.back().size_bytes >= group_bytes ||
          groups.back().buffers.size() == Prefetch::kMaxRanges)
        groups.push_back({position});
      groups.back().size_bytes += buffer.size_bytes;
      groups.back().buffers.push_back(id);
    }
  }
  return groups;
}

}  // namespace

void add_prefetches(const Program& program, uint64_t cache_bytes, std::vector<CallStep>& steps) {
  if (!find_cuts(program, steps).empty()) return;
  std::vector<Group> groups = find_groups(program, cache_bytes, steps);
  uint64_t total_bytes = 0;
  for (const Group& group : groups) total_bytes += group.size_bytes;
  if (total_bytes <= cache_bytes / 3 * 2) return;
  for (size_t index = 0; index < groups.size(); ++index) {
    CallStep step{PrefetchStep{std::move(groups[index].buffers)}};
    if (index > 0) step.after.push_back(steps.size() - 1);
    if (index > 1) {  // it starts together with the previous group's first reader
      const std::vector<size_t>& before_previous = steps[groups[index - 1].first_reader].after;
      if (!before_previous.empty()) step.after.push_back(std::ranges::max(before_previous));
    }
    steps.push_back(std::move(step));
  }
}

DriverLaunch prefetch_launch(const LoweredCall& call, const PrefetchStep& step) {
  Prefetch prefetch{};
  for (const BufferId id : step.buffers)
    prefetch.ranges[prefetch.count++] = {call.address(id), call.model.region().buffers[id].size_bytes};
  return call.model.lowering().prefetch(prefetch);
}

}  // namespace leapp
