#include "report/summary.h"

#include <algorithm>

#include "base/text.h"
#include "container/index.h"
#include "program/traversal.h"

namespace leapp {

std::string_view word_for(BufferKind kind) { return kBufferKindNames.at(static_cast<size_t>(kind)); }

std::string_view word_for(PortRole role) { return kPortRoleNames.at(static_cast<size_t>(role)); }

std::string architecture_text(uint32_t architecture) { return formatted("sm_{}", architecture); }

void Totals::add(const Region& region) {
  for (const Operation* operation : all_operations(region)) {
    std::visit(Overloaded{[&](const Launch&) { ++launches; }, [&](const Copy&) { ++copies; },
                          [&](const Fill&) { ++fills; }, [&](const Assign&) { ++assignments; },
                          [&](const Guard&) { ++guards; }, [&](const While&) { ++loops; },
                          [&](const Branch&) { ++branches; }},
               operation->action);
  }
  for (const Buffer& buffer : region.buffers) {
    ++buffers;
    buffer_bytes += buffer.size_bytes;
    if (buffer.kind == BufferKind::kConstant) constant_bytes += buffer.size_bytes;
  }
}

Totals totals_of(const Region& region) {
  Totals totals;
  totals.add(region);
  return totals;
}

Totals totals_of(const Program& program) {
  Totals totals;
  for (const Region& region : program.regions) totals.add(region);
  return totals;
}

std::vector<uint32_t> numbers_of(const Region& region, const std::vector<BufferId>& buffers) {
  std::vector<uint32_t> numbers(buffers.size());
  std::ranges::transform(buffers, numbers.begin(), [&](BufferId id) { return region.buffers[id].number; });
  return numbers;
}

std::vector<uint32_t> numbers_of(const Block& block, const std::vector<OperationId>& operations) {
  std::vector<uint32_t> numbers(operations.size());
  std::ranges::transform(operations, numbers.begin(),
                         [&](OperationId id) { return block.operations[id].number; });
  return numbers;
}

Table<KernelId, uint64_t> launch_counts(const Program& program) {
  Table<KernelId, uint64_t> counts(program.kernels.size());
  for (const Region& region : program.regions)
    for_each_operand<KernelId>(region, [&](KernelId id) { ++counts[id]; });
  return counts;
}

}  // namespace leapp
