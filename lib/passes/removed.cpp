#include "passes/removed.h"

#include <algorithm>

#include "base/text.h"
#include "program/actions.h"
#include "program/names.h"
#include "program/traversal.h"

namespace leapp {

void note_removed(const Program& program, Region& region, const RegionLiveness& live) {
  const auto note = [&](const Block& block) {
    for (const Operation& operation : block.operations) {
      if (live.is_live(operation)) continue;
      const Kernel* kernel = traits_of(program, operation.action).kernel;
      RemovedOperation removed{operation.number,
                               kernel != nullptr ? kernel_name(kernel->symbol) : kind_name(operation.action)};
      for (const OperationId earlier : operation.after)
        removed.after.push_back(block.operations[earlier].number);
      region.removed.push_back(std::move(removed));
    }
  };
  note(region.call);
  for (const Operation* operation : all_operations(region.call))
    for_each_operand<Block>(operation->action, note);
  std::ranges::stable_sort(region.removed, {}, &RemovedOperation::number);
}

bool is_dead(const Region& region) { return std::ranges::all_of(region.ports, &Port::pruned); }

Program remove_dead_regions(Program program) {
  std::vector<Port> orphans;
  for (const PortRef ref : all_ports(program)) {
    const Port& port = port_at(program, ref);
    if (port.role == PortRole::kInput && is_dead(program.regions[ref.region]))
      orphans.push_back({.name = full_name(program, ref),
                         .type = port.type,
                         .pruned = true,
                         .origin = PortOrigin::kRemovedRegion});
  }
  Table<RegionId, Region> kept;
  Table<RegionId, RegionId> renumbered;
  for (Region& region : program.regions) {
    const bool dead = is_dead(region);
    if (dead) program.removed_regions.push_back({region.name, region.ports, region.removed});
    renumbered.add(dead ? RegionId{} : kept.add(std::move(region)));
  }
  program.regions = std::move(kept);
  for (Edge& edge : program.edges) {
    for (PortRef* end : {&edge.from, &edge.to}) end->region = renumbered[end->region];
  }
  Region& first = program.regions.front();
  for (Port& orphan : orphans) {
    if (std::ranges::count(first.ports, orphan.name, &Port::name) != 0) continue;
    first.ports.add(std::move(orphan));
    for (Case& recorded : first.cases) recorded.values.add({});
  }
  return program;
}

Program forget_removed(Program program) {
  for (Region& region : program.regions) region.removed.clear();
  program.removed_regions.clear();
  return program;
}

}  // namespace leapp
