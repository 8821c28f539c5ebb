#include <algorithm>

#include "base/text.h"
#include "passes/prune.h"
#include "passes/removed.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "program/traversal.h"

namespace leapp {
namespace {

ProgramTotals totals_of(const Program& program) {
  ProgramTotals totals{.kernels = program.kernels.size(), .modules = program.modules.size()};
  for (const Region& region : program.regions) {
    totals.operations += all_operations(region).size();
    totals.buffers += region.buffers.size();
    for_each_operand<KernelId>(region, [&](KernelId) { ++totals.launches; });
    for (const Buffer& buffer : region.buffers) {
      if (buffer.kind == BufferKind::kConstant) ++totals.constants;
      totals.initial_bytes += buffer.initial.size();
    }
  }
  return totals;
}

std::string why_kept(const Program& program, RegionId region_id, const Need& need) {
  if (std::holds_alternative<Pinned>(need.reader)) {
    return "the program may have steered any later work by it, even by leaving out a write to a kept port";
  }
  const Region& region = program.regions[region_id];
  const std::string use =
      std::visit(Overloaded{[&](const Operation* reader) { return describe(program, *reader) + " reads"; },
                            [&](PortId port) {
                              const bool state = region.ports[port].role == PortRole::kState;
                              return formatted("is {} '{}'", state ? "the next value of state" : "output",
                                               full_name(program, {region_id, port}));
                            },
                            [](const auto& /*next_call*/) { return std::string{"the next call reads"}; }},
                 need.reader);
  return formatted("it writes {}, which {}", describe(region.buffers[need.buffer]), use);
}

/// `next_cover` gives, for each buffer, the nearest later operation that stays and that covers it.
std::string why_removed(const Program& program, const Region& region, const Operation& operation,
                        const Table<BufferId, const Operation*>& next_cover) {
  if (std::holds_alternative<Guard>(operation.action))
    return "it depends only on constants, so it always holds";
  if (traits_of(program, operation.action).has_blocks) return "none of the operations in it stays";
  if (operation.writes.empty()) return "it writes nothing";
  const BufferId first = operation.writes.front();
  const std::string written = describe(region.buffers[first]);
  if (operation.writes.size() > 1) {
    return formatted("no kept port needs what it writes to {} and {}", written,
                     counted(operation.writes.size() - 1, "other"));
  }
  if (next_cover[first] != nullptr) {
    return formatted("{} overwrites what it writes to {}", describe(program, *next_cover[first]), written);
  }
  return formatted("no kept port needs what it writes to {}", written);
}

std::vector<PruneDecision> decisions_of(const Program& program, RegionId region_id,
                                        const RegionLiveness& live) {
  const Region& region = program.regions[region_id];
  const std::vector<const Operation*> operations = all_operations(region.call);
  std::vector<PruneDecision> decisions(operations.size());
  size_t outer = region.call.operations.size();  // the position after the present operation's outermost one
  Table<BufferId, const Operation*> next_cover(region.buffers.size());
  for (size_t index = decisions.size(); index-- > 0;) {
    const Operation& operation = *operations[index];
    const bool always_runs = &operation == &region.call.operations.at(outer - 1);
    if (always_runs) --outer;
    const Need* need = live.is_live(operation) ? &live.operations.at(operation.number) : nullptr;
    PruneDecision& decision = decisions[index];
    decision = {region.name, operation.number, describe(program, operation), need != nullptr};
    decision.reason =
        need ? why_kept(program, region_id, *need) : why_removed(program, region, operation, next_cover);
    if (need && always_runs && covered_buffer(region, operation.action) == need->buffer)
      next_cover[need->buffer] = &operation;
  }
  return decisions;
}

std::vector<std::string>* list_for(PruneReport& report, PortRole role, bool kept) {
  if (role == PortRole::kOutput) return kept ? &report.kept_outputs : &report.removed_outputs;
  if (role == PortRole::kState) return kept ? &report.kept_state : &report.removed_state;
  return kept ? nullptr : &report.removed_inputs;
}

}  // namespace

PruneReport explain_pruning(const Program& original, const Table<RegionId, RegionLiveness>& live,
                            const Program& pruned) {
  PruneReport report{.before = totals_of(original), .after = totals_of(pruned)};
  for (const PortRef ref : all_ports(original)) {
    const Port& port = port_at(original, ref);
    const bool kept = live[ref.region].ports.contains(ref.port) && !is_internal(pruned, ref);
    auto* list = list_for(report, port.role, kept);
    if (list != nullptr && !port.pruned && (kept || !is_internal(original, ref)))
      list->push_back(full_name(original, ref));
  }
  for (const Region& region : pruned.regions) {
    if (is_dead(region)) report.removed_regions.push_back(region.name);
  }
  for (const KernelId id : dead_kernels(original, live))
    report.removed_kernels.push_back(original.kernels[id].symbol);
  for (const RegionId id : original.regions.ids()) {
    std::ranges::move(decisions_of(original, id, live[id]), std::back_inserter(report.decisions));
  }
  return report;
}

}  // namespace leapp
