#include "runtime/merged_transfers.h"

#include <map>

#include "program/traversal.h"

namespace leapp {
namespace {

/// A larger one would hold up the steps that wait only for the others.
constexpr uint64_t kMostBytes = uint64_t{1} << 20;

bool may_merge(const LoweredCall& call, const Operation& operation) {
  return traits_of(call.program(), operation.action).is_transfer &&
         call.model.lowering().is_linear(call.launch_of(operation)) &&
         bytes_moved(operation.action) <= kMostBytes;
}

}  // namespace

std::vector<CallStep> merge_transfers(const LoweredCall& call, const Block& block,
                                      std::vector<CallStep> steps) {
  std::vector<CallStep> merged;
  std::vector<size_t> moved;
  std::map<std::vector<size_t>, size_t> open;  // by their dependencies, the steps that have room for more
  for (CallStep& step : steps) {
    for (size_t& earlier : step.after) earlier = moved[earlier];
    sort_unique(step.after);
    if (const auto* id = std::get_if<OperationId>(&step.task);
        id != nullptr && may_merge(call, block.operations[*id])) {
      const auto [first, is_new] = open.try_emplace(step.after, merged.size());
      if (!is_new) {
        std::vector<OperationId>& with = merged[moved.emplace_back(first->second)].with;
        with.push_back(*id);
        if (with.size() + 1 == LinearCopies::kMaxPieces) open.erase(first);
        continue;
      }
    }
    moved.push_back(merged.size());
    merged.push_back(std::move(step));
  }
  return merged;
}

DriverLaunch merged_launch(const LoweredCall& call, const Block& block, const CallStep& step) {
  std::vector<const DriverLaunch*> transfers{
      &call.launch_of(block.operations[std::get<OperationId>(step.task)])};
  for (const OperationId id : step.with) transfers.push_back(&call.launch_of(block.operations[id]));
  return call.model.lowering().together(transfers);
}

}  // namespace leapp
