#include "recover/draft.h"

#include <algorithm>

#include "base/text.h"

namespace leapp::recover {

Draft::Draft(const Series& lined_up, Usage found)
    : series(lined_up), usage(std::move(found)), region{lined_up.region.name} {
  const Journal& journal = series.journal;
  std::vector<std::pair<size_t, AllocationId>> by_first_use;
  by_first_use.reserve(usage.slots.size());
  for (const auto& [id, slot] : usage.slots) by_first_use.emplace_back(slot.first_step, id);
  std::ranges::sort(by_first_use);
  for (const auto& [step, id] : by_first_use) {
    const BufferId buffer = buffers[id] =
        add_buffer(BufferKind::kScratch, journal.allocations.at(id).size_bytes);
    if (journal.names.contains(id)) region.buffers[buffer].name = journal.names.at(id);
  }
  std::set<ModuleId> modules;
  for (const Step& step : series.captured().steps) {
    if (step.work != nullptr) ++next_operation_number;
    if (const auto* launch = step.as<journal::LaunchWork>())
      modules.insert(journal.kernels[launch->kernel].module);
  }
  // A variable of any other module is only memory to this region, and becomes an ordinary buffer.
  for (const ModuleId module : modules) {
    for (const journal::Variable& variable : journal.variables[module]) {
      if (!buffers.contains(variable.allocation)) continue;
      Buffer& buffer = region.buffers[buffers.at(variable.allocation)];
      buffer.global = Global{module, variable.symbol};
      if (buffer.name.empty()) buffer.name = demangled(variable.symbol);
    }
  }
  findings.doubts = usage.doubts;
}

BufferId Draft::add_buffer(BufferKind kind, uint64_t size_bytes, Blob initial) {
  return region.buffers.add({.number = static_cast<uint32_t>(region.buffers.size()),
                             .kind = kind,
                             .size_bytes = size_bytes,
                             .initial = std::move(initial)});
}

Operation Draft::numbered(Operation operation) {
  operation.number = next_operation_number++;
  return operation;
}

Address Draft::address_of(const journal::Place& place) const {
  const uint64_t start = series.journal.allocations.at(*place.allocation).address;
  return {buffers.at(*place.allocation), static_cast<int64_t>(place.address - start)};
}

Copy linear_copy(BufferId source, BufferId target, uint64_t size_bytes) {
  return {{source}, {target}, {size_bytes}};
}

}  // namespace leapp::recover
