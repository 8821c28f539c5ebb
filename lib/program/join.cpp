#include "program/join.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "program/dependencies.h"
#include "program/editor.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "program/traversal.h"

namespace leapp {
namespace {

bool may_write(const Region& region, BufferId buffer) {
  return std::ranges::any_of(region.call.operations, [&](const Operation& operation) {
    return std::ranges::binary_search(operation.writes, buffer);
  });
}

/// A name that no region has, since reports list the whole among them.
std::string name_of_whole(const Program& program) {
  std::string name = "pipeline";
  while (std::ranges::count(program.regions, name, &Region::name) != 0) name += '_';
  return name;
}

class Joiner {
 public:
  explicit Joiner(Program source) : source_(std::move(source)), copies_(source_.regions.size()) {
    result_.target = source_.target;
    whole_.name = name_of_whole(source_);
    for (Region& region : source_.regions) {
      for (const Buffer& buffer : region.buffers) {
        if (buffer.global) with_variables_.insert(buffer.global->module);
      }
      editors_.emplace_back(source_, region, "join");
    }
  }

  Program join() && {
    for (const RegionId id : source_.regions.ids()) add_buffers(id);
    for (const RegionId id : source_.regions.ids()) {
      add_block(id, std::move(source_.regions[id].load), whole_.load);
      add_block(id, std::move(copies_[id]), whole_.call);
      add_block(id, std::move(source_.regions[id].call), whole_.call);
    }
    add_ports();
    repair_port_buffers();
    // Each region's own dependencies stay, so its memory plan still holds.
    add_dependencies(result_, whole_.load);
    add_dependencies(result_, whole_.call);
    result_.regions.add(std::move(whole_));
    return std::move(result_);
  }

 private:
  ModuleId module_for(RegionId region, ModuleId id) {
    const auto [entry, added] =
        modules_.try_emplace({with_variables_.contains(id) ? region : RegionId{}, id});
    if (added) entry->second = result_.modules.add(source_.modules[id]);
    return entry->second;
  }

  KernelId kernel_for(RegionId region, KernelId id) {
    const ModuleId module = module_for(region, source_.kernels[id].module);
    const auto [entry, added] = kernels_.try_emplace({module, id});
    if (added) {
      entry->second = result_.kernels.add(source_.kernels[id]);
      result_.kernels.back().module = module;
    }
    return entry->second;
  }

  Operation whole_copy(RegionId region, BufferId source, BufferId target) {
    const Copy copy{{source}, {target}, {whole_.buffers[source].size_bytes}};
    return editors_[region].adopt(make_operation(copy));
  }

  /// Afterwards the region's ports and operations name the whole's buffers.
  void add_buffers(RegionId id) {
    Region& region = source_.regions[id];
    std::map<BufferId, BufferId> fed;
    for (const Edge& edge : source_.edges) {
      if (edge.to.region == id && !is_feedback(edge))
        fed.emplace(port_at(source_, edge.to).buffer, port_at(source_, edge.from).buffer);
    }
    const size_t first = whole_.buffers.size();
    Table<BufferId, BufferId> placed;
    for (const BufferId old : region.buffers.ids()) {
      const auto source = fed.find(old);
      const bool shared = source != fed.end() && !may_write(region, old);
      placed.add(shared ? source->second : whole_.buffers.add(std::move(region.buffers[old])));
      if (source != fed.end() && !shared)
        copies_[id].operations.add(whole_copy(id, source->second, placed.back()));
    }
    const uint64_t planned_before = planned_bytes_;
    for (Buffer& buffer : std::span{whole_.buffers}.subspan(first)) {
      for (Relocation& pointer : buffer.relocations) pointer.target.buffer = placed[pointer.target.buffer];
      if (buffer.global) buffer.global->module = module_for(id, buffer.global->module);
      if (!buffer.offset_bytes) continue;
      *buffer.offset_bytes += planned_before;
      const uint64_t end = *buffer.offset_bytes + buffer.size_bytes + kBufferPaddingBytes;
      planned_bytes_ = std::max(planned_bytes_, round_up(end, kBufferAlignment));
    }
    replace_buffers(region, placed);
  }

  /// Appends the operations of a block of that region to a block of the whole.
  void add_block(RegionId region, Block block, Block& target) {
    const size_t first = target.operations.size();
    for (Operation& operation : block.operations) {
      operation.origin.region = region;
      for (OperationId& earlier : operation.after)
        earlier = static_cast<OperationId>(first + index_of(earlier));
      for_each_operand<KernelId>(operation.action, [&](KernelId& id) { id = kernel_for(region, id); });
      for_each_operand<Block>(operation.action,
                              [&](Block& nested) { add_block(region, std::exchange(nested, {}), nested); });
      if (auto* guard = std::get_if<Guard>(&operation.action))
        guard->description += formatted(", in '{}'", source_.regions[region].name);
      target.operations.add(std::move(operation));
    }
  }

  void add_ports() {
    const auto count_cases = [](const Region& region) { return region.cases.size(); };
    const Region& shortest = *std::ranges::min_element(source_.regions, {}, count_cases);
    for (const Case& each : shortest.cases) whole_.cases.push_back({each.call});
    for (const PortRef ref : all_ports(source_)) {
      const Edge* edge = edge_into(source_, ref);
      if (is_internal(source_, ref) || (edge != nullptr && !is_feedback(*edge))) continue;
      Port& port = whole_.ports.emplace_back(port_at(source_, ref));
      port.name = full_name(source_, ref);
      port.shown_by.reset();
      if (edge != nullptr) {
        port.role = PortRole::kState;
        const Port& from = port_at(source_, edge->from);
        std::tie(port.next, port.rtol, port.atol, port.spread) =
            std::tie(from.buffer, from.rtol, from.atol, from.spread);
      }
      const PortRef result = edge != nullptr ? edge->from : ref;
      for (size_t index = 0; index < whole_.cases.size(); ++index) {
        whole_.cases[index].values.add(
            {source_.regions[ref.region].cases[index].values[ref.port].before,
             source_.regions[result.region].cases[index].values[result.port].after});
      }
    }
  }

  /// Edges may have put one state's next value in another's buffer, and left a port's buffer with no port.
  void repair_port_buffers() {
    std::set<BufferId> of_state;
    for (const Port& port : whole_.ports) {
      if (!port.pruned && port.role == PortRole::kState) of_state.insert(port.buffer);
    }
    const RegionId last = source_.regions.ids().back();
    std::set<BufferId> of_ports;
    for (Port& port : whole_.ports) {
      if (port.pruned) continue;
      of_ports.insert(port.buffer);
      if (port.role != PortRole::kState) continue;
      if (port.next != port.buffer && of_state.contains(port.next)) {
        const BufferId aside = whole_.buffers.add({.number = whole_.buffers[port.next].number,
                                                   .kind = BufferKind::kPort,
                                                   .size_bytes = port.type.size_bytes(),
                                                   .origin = {.added_by = "join"}});
        add_block(last, {{whole_copy(last, std::exchange(port.next, aside), aside)}}, whole_.call);
      }
      of_ports.insert(port.next);
    }
    const std::set<BufferId> covered = covered_first(whole_, whole_.call.operations);
    for (const BufferId id : whole_.buffers.ids()) {
      BufferKind& kind = whole_.buffers[id].kind;
      if (kind == BufferKind::kPort && !of_ports.contains(id))
        kind = covered.contains(id) ? BufferKind::kScratch : BufferKind::kPersistent;
    }
  }

  Program source_;
  Program result_;
  Region whole_;
  Table<RegionId, Block> copies_;  ///< of the inputs that each region may write
  Table<RegionId, RegionEditor> editors_;
  uint64_t planned_bytes_ = 0;
  std::set<ModuleId> with_variables_;
  std::map<std::pair<RegionId, ModuleId>, ModuleId> modules_;
  std::map<std::pair<ModuleId, KernelId>, KernelId> kernels_;
};

}  // namespace

Program join_regions(Program program) {
  if (program.regions.size() == 1) return program;
  return Joiner{std::move(program)}.join();
}

}  // namespace leapp
