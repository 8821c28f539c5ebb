#include "passes/prune.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "passes/removed.h"
#include "passes/slim.h"
#include "passes/unused.h"
#include "program/names.h"
#include "program/observations.h"
#include "program/pipeline.h"

namespace leapp {
namespace {

void prune_ports(Region& region, const RegionLiveness& live) {
  for (const PortId id : region.ports.ids()) {
    if (live.ports.contains(id)) continue;
    Port& port = region.ports[id];
    port.pruned = true;
    port.buffer = port.next = {};
    for (Case& recorded : region.cases) recorded.values[id] = {};
  }
}

/// Gives each buffer the kind that it now has, and takes the initial bytes from those whose contents no
/// longer matter. Such a buffer may have to stay, as somewhere for a kept launch to write or to point.
void reclassify_buffers(Region& region, const RegionLiveness& live) {
  std::set<BufferId> of_ports;
  std::set<BufferId> needed = live.needed_at_start;
  for (const PortId id : live.ports) {
    const Port& port = region.ports[id];
    of_ports.insert(port.buffer);
    if (port.role != PortRole::kState) continue;
    of_ports.insert(port.next);
    needed.insert(port.buffer);  // callers can read the initial state even if no call does
  }
  needed = with_pointees(region, std::move(needed));
  for (const BufferId id : region.buffers.ids()) {
    Buffer& buffer = region.buffers[id];
    if (buffer.kind == BufferKind::kCondition) continue;
    if (!needed.contains(id)) {
      buffer.initial = {};
      buffer.relocations.clear();
      if (!of_ports.contains(id)) buffer.kind = BufferKind::kScratch;
    } else if (buffer.kind == BufferKind::kPort && !of_ports.contains(id)) {
      buffer.kind = BufferKind::kPersistent;
    }
  }
}

/// Blanks the dead kernels of each module that has others left, or variables that are still used.
void blank_dead_kernels(Program& program, const std::set<KernelId>& dead) {
  std::map<ModuleId, std::set<std::string>> staying;
  std::set<ModuleId> shrinking;
  for (const KernelId id : program.kernels.ids()) {
    const Kernel& kernel = program.kernels[id];
    if (dead.contains(id)) {
      shrinking.insert(kernel.module);
    } else {
      staying[kernel.module].insert(kernel.symbol);
    }
  }
  for (const Region& region : program.regions) {
    for (const Buffer& buffer : region.buffers) {
      if (buffer.global && buffer.kind != BufferKind::kScratch) staying.try_emplace(buffer.global->module);
    }
  }
  for (const auto& [module, symbols] : staying) {
    Blob& cubin = program.modules[module].cubin;
    if (shrinking.contains(module)) cubin = blank_cubin(cubin, symbols);
  }
}

/// ONNX Runtime does not run a node that has no output, so a region that stays for its guards alone keeps a
/// result.
Table<RegionId, RegionLiveness> find_live_regions(const Program& program, PruneRoots& roots) {
  const OperationFilter guards = fallible_guards(program);
  Table<RegionId, RegionLiveness> live = find_liveness(program, roots.kept, guards);
  for (const RegionId id : program.regions.ids()) {
    const Table<PortId, Port>& ports = program.regions[id].ports;
    const auto is_result = [&](PortId port) {
      return ports[port].role != PortRole::kInput && !ports[port].pruned;
    };
    // In a region that has no live result, any live operation is there for a guard.
    if (std::ranges::any_of(live[id].ports, is_result) || live[id].operations.empty()) continue;
    const std::vector<PortId> all = ports.ids();
    const auto first = std::ranges::find_if(all, is_result);
    if (first == all.end()) continue;
    roots.kept.insert({id, *first});
    live = find_liveness(program, roots.kept, guards);
  }
  return live;
}

}  // namespace

PruneResult prune(const Program& program, const PruneOptions& options) {
  PruneRoots roots = select_roots(program, options);
  const Table<RegionId, RegionLiveness> live = find_live_regions(program, roots);
  for (const PortRef port : roots.dropped) {
    const bool only_feeds = feeds_edge(program, port) && !roots.kept.contains(port);
    if (only_feeds || !live[port.region].ports.contains(port.port)) continue;
    throw Error{{.summary = formatted("cannot drop '{}'", full_name(program, port)),
                 .cause = "an output that stays needs it, or a guard does",
                 .remedy = "drop those outputs too, or leave it"}};
  }

  Program pruned = program;
  for (const RegionId id : pruned.regions.ids()) {
    note_removed(pruned, pruned.regions[id], live[id]);
    prune_ports(pruned.regions[id], live[id]);
    reclassify_buffers(pruned.regions[id], live[id]);
  }
  keep_live_operations(pruned, live);
  for (const Edge& edge : pruned.edges) {
    pruned.regions[edge.from.region].ports[edge.from.port].origin =
        roots.kept.contains(edge.from) ? PortOrigin::kDeclared : PortOrigin::kInternal;
  }
  std::erase_if(pruned.edges, [&](const Edge& edge) { return port_at(pruned, edge.to).pruned; });
  blank_dead_kernels(pruned, dead_kernels(program, live));
  pruned = remove_unused(std::move(pruned));
  for (Region& region : pruned.regions) trim_observations(region);
  PruneReport report = explain_pruning(program, live, pruned);
  return {remove_dead_regions(std::move(pruned)), std::move(report)};
}

}  // namespace leapp
