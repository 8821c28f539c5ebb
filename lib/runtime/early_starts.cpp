#include "runtime/early_starts.h"

#include <algorithm>

#include "program/actions.h"

namespace leapp {
namespace {

/// A `__constant__` must not change once a kernel that reads it has started, whether or not that waits.
bool reads_changing_variable(const Region& region, const Operation& operation) {
  return std::ranges::any_of(operation.reads, [&](BufferId id) {
    return region.buffers[id].global && region.buffers[id].kind != BufferKind::kConstant;
  });
}

/// Whether the plan of memory gives the two operations different buffers in the same place.
bool reuse_memory(const Region& region, const Operation& first, const Operation& second) {
  const auto overlap = [&](BufferId one, BufferId other) {
    const Buffer& a = region.buffers[one];
    const Buffer& b = region.buffers[other];
    return one != other && a.offset_bytes && b.offset_bytes &&
           *a.offset_bytes < *b.offset_bytes + b.size_bytes &&
           *b.offset_bytes < *a.offset_bytes + a.size_bytes;
  };
  return std::ranges::any_of(second.writes, [&](BufferId id) {
    const auto hit = [&](BufferId other) { return overlap(id, other); };
    return std::ranges::any_of(first.reads, hit) || std::ranges::any_of(first.writes, hit);
  });
}

bool adjacent_in_eager(const OperationOrigin& first, const OperationOrigin& second) {
  return !first.eager.empty() && !second.eager.empty() && first.region == second.region &&
         first.eager.front() + 1 == second.eager.front();
}

}  // namespace

bool may_overlap(const LoweredCall& call, const Block& block, const CallStep& earlier,
                 const CallStep& later) {
  const Program& program = call.program();
  const Region& region = call.model.region();
  if (call.model.context().device().architecture < kFirstArchitectureWithEarlyStarts) return false;
  const auto* first = std::get_if<OperationId>(&earlier.task);
  const auto* second = std::get_if<OperationId>(&later.task);
  for (const OperationId* id : {first, second}) {
    if (id == nullptr) continue;
    if (call.launch_of(block.operations[*id]).function == nullptr ||
        traits_of(program, block.operations[*id].action).runs_alone)
      return false;
  }
  if (second == nullptr) return true;
  const Operation& operation = block.operations[*second];
  if (reads_changing_variable(region, operation)) return false;
  if (call.launch_of(operation).waits_first) return true;
  if (first == nullptr || index_of(*first) + 1 != index_of(*second)) return false;
  const Operation& before = block.operations[*first];
  if (call.launch_of(before).waits_first) return false;
  const Kernel* kernel = traits_of(program, operation.action).kernel;
  return call.launch_of(operation).shape.programmatic && program.modules[kernel->module].vendor &&
         traits_of(program, before.action).kernel != nullptr &&
         adjacent_in_eager(before.origin, operation.origin) && !reuse_memory(region, before, operation);
}

}  // namespace leapp
