#include <map>

#include "passes/liveness.h"
#include "passes/optimisations.h"
#include "program/editor.h"
#include "program/traversal.h"

namespace leapp {
namespace {

Address beyond(Address address, uint64_t size_bytes) {
  address.offset_bytes += static_cast<int64_t>(size_bytes);
  return address;
}

/// The one fill that does the work of both, if `second` begins where `first` ends.
std::optional<Action> joined(Fill first, const Fill& second) {
  if (first.rows != 1 || second.rows != 1 || first.value != second.value ||
      first.element_bytes != second.element_bytes ||
      beyond(first.target, first.columns * first.element_bytes) != second.target)
    return std::nullopt;
  first.columns += second.columns;
  return first;
}

std::optional<Action> joined(Copy first, const Copy& second) {
  const uint64_t size = first.pattern.run_bytes;
  if (!first.pattern.loops.empty() || !second.pattern.loops.empty() ||
      first.source.buffer == first.target.buffer || beyond(first.source, size) != second.source ||
      beyond(first.target, size) != second.target)
    return std::nullopt;
  first.pattern.run_bytes += second.pattern.run_bytes;
  return first;
}

template <typename Transfer>
std::optional<Action> joined_either_way(const Action& one, const Action& other) {
  const auto* first = std::get_if<Transfer>(&one);
  const auto* second = std::get_if<Transfer>(&other);
  if (first == nullptr || second == nullptr) return std::nullopt;
  const std::optional<Action> forwards = joined(*first, *second);
  return forwards ? forwards : joined(*second, *first);
}

/// A transfer moves up into the last operation that used its target, if nothing has written its source since
/// and no guard lies between them.
void merge_transfers(const Program& program, Region& region) {
  RegionEditor editor{program, region, "copies"};
  Table<OperationId, Operation>& operations = region.call.operations;
  Table<BufferId, std::optional<OperationId>> last_user(region.buffers.size());
  Table<BufferId, std::optional<OperationId>> last_writer(region.buffers.size());
  std::optional<OperationId> last_alone;
  const auto merge = [&](OperationId id) {
    const Operation& transfer = operations[id];
    const std::optional<OperationId> earlier = last_user[transfer.writes.front()];
    if (earlier <= last_alone) return false;
    if (!transfer.reads.empty() && last_writer[transfer.reads.front()] > earlier) return false;
    Action& action = operations[*earlier].action;
    std::optional<Action> both = joined_either_way<Fill>(action, transfer.action);
    if (!both) both = joined_either_way<Copy>(action, transfer.action);
    if (!both) return false;
    action = *both;
    editor.merge_operation(id, *earlier);
    return true;
  };
  for (const OperationId id : operations.ids()) {
    const Traits traits = traits_of(program, operations[id].action);
    if (traits.is_transfer && merge(id)) continue;
    for_each_buffer(operations[id], [&](BufferId buffer) { last_user[buffer] = id; });
    for (const BufferId buffer : operations[id].writes) last_writer[buffer] = id;
    if (traits.runs_alone) last_alone = id;
  }
  editor.finish();
}

/// Removes each transfer whose bytes a later one of the same block sets again before anything reads the
/// buffer. Liveness finds that only for whole buffers, and only outside loops and branches.
void drop_overwritten(const Block& block, RegionEditor& editor) {
  std::map<BufferId, std::map<uint64_t, uint64_t>> set_later;  // the ends of the ranges, by their starts
  for (auto operation = block.operations.rbegin(); operation != block.operations.rend(); ++operation) {
    for_each_operand<Block>(operation->action,
                            [&](const Block& nested) { drop_overwritten(nested, editor); });
    if (const auto range = range_set(operation->action)) {
      std::map<uint64_t, uint64_t>& later = set_later[range->buffer];
      const auto next = later.upper_bound(range->begin);
      if (next != later.begin() && range->end <= std::prev(next)->second) {
        editor.remove(*operation);
        continue;
      }
      later[range->begin] = range->end;
    }
    for (const BufferId read : operation->reads) set_later.erase(read);
  }
}

}  // namespace

Program simplify_copies(Program program) {
  // Launches that nothing needs are for `prune` to remove.
  const auto is_no_transfer = [&](RegionId, const Operation& operation) {
    return !traits_of(program, operation.action).is_transfer;
  };
  keep_live_operations(program, find_liveness(program, results_of(program), is_no_transfer));
  for (Region& region : program.regions) {
    RegionEditor editor{program, region, "copies"};
    drop_overwritten(region.call, editor);
    editor.finish();
    merge_transfers(program, region);
    forward_copies(program, region);
  }
  return program;
}

}  // namespace leapp
