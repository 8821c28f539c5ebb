#include "passes/stepwise.h"

#include <algorithm>
#include <ranges>

#include "passes/unused.h"
#include "program/editor.h"

namespace leapp {

Program make_stepwise(const Program& program, RegionId region_id) {
  Program result = extract_region(program, region_id);
  Region& region = result.regions.front();
  RegionEditor editor{result, region, "stepwise"};
  Table<OperationId, Operation> load = std::exchange(region.load.operations, {});
  for (const Operation& operation : load) {
    for (const BufferId id : operation.writes) {
      Buffer& buffer = region.buffers[id];
      buffer.kind = buffer.initial.empty() ? BufferKind::kScratch : BufferKind::kPersistent;
    }
  }
  // Merging from the end leaves an operation that a pass added behind all that came before it in eager.
  Table<OperationId, Operation> reversed;
  for (Operation& operation : region.call.operations | std::views::reverse) {
    const std::vector<uint32_t>& eager = operation.origin.eager;
    for (; !eager.empty() && !load.empty() && load.back().origin.eager > eager; load.pop_back())
      reversed.add(std::move(load.back()));
    reversed.add(std::move(operation));
  }
  std::ranges::move(reversed | std::views::reverse, std::back_inserter(load));
  region.call.operations = std::move(load);
  editor.finish();
  return result;
}

}  // namespace leapp
