#include "report/summary.h"

#include <algorithm>
#include <optional>

#include "base/overloaded.h"
#include "base/text.h"

namespace leapp {

std::string_view word_for(BufferKind kind) {
  switch (kind) {
    case BufferKind::kConstant: return "constant";
    case BufferKind::kPersistent: return "persistent";
    case BufferKind::kScratch: return "scratch";
    case BufferKind::kPort: break;
  }
  return "port";
}

std::string_view word_for(PortRole role) {
  switch (role) {
    case PortRole::kInput: return "input";
    case PortRole::kOutput: return "output";
    case PortRole::kState: break;
  }
  return "state";
}

std::string_view word_for(const Action& action) {
  return std::visit(Overloaded{[](const Launch&) { return "launch"; }, [](const Copy&) { return "copy"; },
                               [](const Fill&) { return "fill"; }, [](const Guard&) { return "guard"; }},
                    action);
}

std::string architecture_text(uint32_t architecture) { return formatted("sm_{}", architecture); }

void Totals::add(const Region& region) {
  for (const Operation& operation : region.operations) {
    std::visit(Overloaded{[&](const Launch&) { ++launches; }, [&](const Copy&) { ++copies; },
                          [&](const Fill&) { ++fills; }, [&](const Guard&) { ++guards; }},
               operation.action);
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

uint64_t bytes_moved(const Action& action) {
  return std::visit(Overloaded{[](const Launch&) { return uint64_t{0}; },
                               [](const Copy& copy) { return copy.pattern.size_bytes(); },
                               [](const Fill& fill) { return fill.rows * fill.columns * fill.element_bytes; },
                               [](const Guard& guard) { return guard.pattern.size_bytes(); }},
                    action);
}

std::vector<uint32_t> numbers_of(const Region& region, const std::vector<BufferId>& buffers) {
  std::vector<uint32_t> numbers(buffers.size());
  std::ranges::transform(buffers, numbers.begin(), [&](BufferId id) { return region.buffers[id].number; });
  return numbers;
}

std::vector<uint32_t> numbers_of(const Region& region, const std::vector<OperationId>& operations) {
  std::vector<uint32_t> numbers(operations.size());
  std::ranges::transform(operations, numbers.begin(),
                         [&](OperationId id) { return region.operations[id].number; });
  return numbers;
}

std::vector<OperationId> critical_path(const Region& region) {
  Table<OperationId, size_t> depth(region.operations.size());
  const auto deepest = [&](const std::vector<OperationId>& ids) -> std::optional<OperationId> {
    if (ids.empty()) return std::nullopt;
    return std::ranges::max(ids, {}, [&](OperationId id) { return depth[id]; });
  };
  for (const OperationId id : region.operations.ids()) {
    const std::optional<OperationId> previous = deepest(region.operations[id].after);
    depth[id] = previous ? depth[*previous] + 1 : 0;
  }
  std::vector<OperationId> in_call = region.operations.ids();
  std::erase_if(in_call, [&](OperationId id) { return region.operations[id].at_load; });
  std::vector<OperationId> path;
  for (auto id = deepest(in_call); id; id = deepest(region.operations[*id].after)) {
    path.push_back(*id);
  }
  std::ranges::reverse(path);
  return path;
}

Table<KernelId, uint64_t> launch_counts(const Program& program) {
  Table<KernelId, uint64_t> counts(program.kernels.size());
  for (const Region& region : program.regions) {
    for (const Operation& operation : region.operations) {
      if (const auto* launch = std::get_if<Launch>(&operation.action)) ++counts[launch->kernel];
    }
  }
  return counts;
}

}  // namespace leapp
