#include "program/dependencies.h"

#include <algorithm>
#include <set>
#include <utility>

namespace leapp {
namespace {

/// Who last touched one buffer.
struct Users {
  std::optional<OperationId> writer;
  std::vector<OperationId> readers;  ///< since that write
};

/// Drops each dependency that another one has itself, which keeps graphs small at linear cost.
std::vector<OperationId> without_implied(const Region& region, const std::set<OperationId>& needed) {
  std::set<OperationId> kept = needed;
  for (const OperationId id : needed) {
    const std::vector<OperationId>& implied = region.operations[id].after;
    if (implied.size() > needed.size()) {
      std::erase_if(kept, [&](OperationId other) { return std::ranges::binary_search(implied, other); });
    } else {
      for (const OperationId other : implied) kept.erase(other);
    }
  }
  return {kept.begin(), kept.end()};
}

/// Two launches whose blocks wait for each other could each get part of the GPU, and hang. Only a vendor's
/// kernels are known to be made for sharing it.
bool may_hide_a_barrier(const Program& program, const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.action);
  if (launch == nullptr || launch->shape.grid == Dim3{1, 1, 1}) return false;
  const Kernel& kernel = program.kernels[launch->kernel];
  return !kernel.effects.analysed() && !program.modules[kernel.module].vendor;
}

}  // namespace

Operation make_operation(const Copy& copy) {
  return {.action = copy, .reads = {copy.source.buffer}, .writes = {copy.target.buffer}};
}

Operation make_operation(const Fill& fill) { return {.action = fill, .writes = {fill.target.buffer}}; }

Operation make_operation(const Guard& guard) { return {.action = guard, .reads = {guard.source.buffer}}; }

bool covers(const Region& region, const Operation& operation, BufferId buffer) {
  const uint64_t size = region.buffers[buffer].size_bytes;
  const Address start{buffer, 0};
  if (const auto* fill = std::get_if<Fill>(&operation.action)) {
    const uint64_t row_bytes = fill->columns * fill->element_bytes;
    const bool dense = fill->rows == 1 || fill->pitch_bytes == row_bytes;
    return fill->target == start && dense && row_bytes * fill->rows == size;
  }
  const auto* copy = std::get_if<Copy>(&operation.action);
  if (copy == nullptr || copy->target != start || copy->source.buffer == buffer) return false;
  std::vector<Loop> loops = copy->pattern.loops;
  std::ranges::sort(loops, {}, &Loop::target_stride_bytes);
  uint64_t written = copy->pattern.run_bytes;
  for (const Loop& loop : loops) {
    if (loop.count != 1 && loop.target_stride_bytes != static_cast<int64_t>(written)) return false;
    written *= loop.count;
  }
  return written == size;
}

std::set<BufferId> covered_first(const Region& region, std::span<const Operation> operations) {
  std::set<BufferId> touched;
  std::set<BufferId> covered;
  for (const Operation& operation : operations) {
    touched.insert(operation.reads.begin(), operation.reads.end());
    for (const BufferId id : operation.writes) {
      if (touched.insert(id).second && covers(region, operation, id)) covered.insert(id);
    }
  }
  return covered;
}

bool runs_alone(const Program& program, const Operation& operation) {
  if (std::holds_alternative<Guard>(operation.action)) return true;
  const auto* launch = std::get_if<Launch>(&operation.action);
  return launch != nullptr && (launch->shape.cooperative || program.kernels[launch->kernel].effects.polls);
}

void link_operations(const Program& program, Region& region) {
  for (Buffer& buffer : region.buffers) buffer.offset_bytes.reset();  // a plan rests on the old order
  Table<BufferId, Users> users(region.buffers.size());
  std::set<OperationId> unfollowed;
  std::optional<OperationId> last_alone;
  std::optional<OperationId> last_doubtful;
  bool loading = true;
  for (const OperationId id : region.operations.ids()) {
    Operation& operation = region.operations[id];
    if (loading && !operation.at_load) {  // loading has ended before any call starts
      loading = false;
      std::ranges::fill(users, Users{});
      unfollowed.clear();
      last_alone.reset();
      last_doubtful.reset();
    }
    const bool alone = runs_alone(program, operation);
    std::set<OperationId> needed = alone ? unfollowed : std::set<OperationId>{};
    if (last_alone) needed.insert(*last_alone);
    if (may_hide_a_barrier(program, operation)) {
      if (const auto earlier = std::exchange(last_doubtful, id)) needed.insert(*earlier);
    }
    for (const BufferId buffer : operation.reads) {
      if (users[buffer].writer) needed.insert(*users[buffer].writer);
      users[buffer].readers.push_back(id);
    }
    for (const BufferId buffer : operation.writes) {
      if (users[buffer].writer) needed.insert(*users[buffer].writer);
      needed.insert(users[buffer].readers.begin(), users[buffer].readers.end());
      users[buffer] = {.writer = id};
    }
    needed.erase(id);
    operation.after = without_implied(region, needed);
    for (const OperationId earlier : needed) unfollowed.erase(earlier);
    unfollowed.insert(id);
    if (alone) last_alone = id;
  }
}

size_t critical_path_length(const Region& region) {
  Table<OperationId, size_t> depths;
  for (const Operation& operation : region.operations) {
    size_t depth = 0;
    for (const OperationId earlier : operation.after) depth = std::max(depth, depths[earlier]);
    depths.add(operation.at_load ? 0 : depth + 1);
  }
  return depths.empty() ? 0 : std::ranges::max(depths);
}

}  // namespace leapp
