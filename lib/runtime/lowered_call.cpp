#include "runtime/lowered_call.h"

#include <algorithm>
#include <ranges>

#include "program/names.h"

namespace leapp {
namespace {

bool is_guard(const Operation& operation) { return std::holds_alternative<Guard>(operation.action); }

std::vector<PortRef> ports_of(const Program& program, const Storages& storages, PortRole role) {
  std::vector<PortRef> ports = ports_with_role(program, role);
  std::erase_if(ports, [&](PortRef port) { return !storages.contains(port.region); });
  return ports;
}

std::set<PortRef> all_bindable_ports(const Program& program, const std::vector<RegionId>& regions) {
  std::set<PortRef> ports;
  bool guards_follow = false;
  for (const RegionId id : regions | std::views::reverse) {
    for (const PortId port : bindable_ports(program.regions[id], guards_follow)) ports.insert({id, port});
    guards_follow = guards_follow || std::ranges::any_of(program.regions[id].operations, is_guard);
  }
  return ports;
}

}  // namespace

std::set<PortId> bindable_ports(const Region& region, bool guards_follow) {
  std::set<BufferId> written;
  std::set<BufferId> written_too_soon;
  for (const Operation& operation : region.operations | std::views::reverse) {
    guards_follow = guards_follow || is_guard(operation);
    written.insert(operation.writes.begin(), operation.writes.end());
    if (guards_follow) written_too_soon.insert(operation.writes.begin(), operation.writes.end());
  }
  std::set<BufferId> taken;
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) taken.insert(pointer.target.buffer);
  }
  std::set<PortId> bindable;
  for (const PortRole role : {PortRole::kState, PortRole::kInput, PortRole::kOutput}) {
    for (const PortId id : region.ports.ids()) {
      const Port& port = region.ports[id];
      if (port.role != role || port.pruned || !taken.insert(port.buffer).second) continue;
      const bool made = written.contains(port.buffer) && !written_too_soon.contains(port.buffer) &&
                        region.buffers[port.buffer].initial.empty();
      if (role == PortRole::kInput ? !written.contains(port.buffer) : role == PortRole::kOutput && made) {
        bindable.insert(id);
      }
    }
  }
  return bindable;
}

LoweredCall::LoweredCall(const Model& source, const Storages& buffers, const Guards& guards)
    : model(source),
      storages(buffers),
      inputs(ports_of(program(), storages, PortRole::kInput)),
      outputs(ports_of(program(), storages, PortRole::kOutput)),
      states(ports_of(program(), storages, PortRole::kState)) {
  for (const auto& [region, storage] : storages) {
    regions.push_back(region);
    Table<OperationId, Work>& lowered = works[region];
    for (const OperationId id : storage.region().operations.ids()) {
      const Operation& operation = storage.region().operations[id];
      lowered.add(operation.at_load
                      ? Work{}
                      : model.lowering().lower(program(), operation, storage, guards.landing({region, id})));
    }
  }
  const std::set<PortRef> bindable = all_bindable_ports(program(), regions);
  for (const bool is_input : {true, false}) {
    const std::vector<PortRef>& slots = is_input ? inputs : outputs;
    for (const PortRef ref :
         ports_with_bytes(program(), regions, is_input ? PortRole::kInput : PortRole::kOutput)) {
      ports.push_back({.ref = ref,
                       .is_input = is_input,
                       .slot = static_cast<size_t>(std::ranges::lower_bound(slots, ref) - slots.begin()),
                       .size_bytes = port_at(program(), ref).type.size_bytes(),
                       .bindable = bindable.contains(ref)});
    }
  }
}

}  // namespace leapp
