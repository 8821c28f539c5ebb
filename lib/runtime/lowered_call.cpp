#include "runtime/lowered_call.h"

#include <algorithm>
#include <ranges>

#include "program/actions.h"
#include "program/names.h"
#include "program/traversal.h"

namespace leapp {
namespace {

void mark_busy_inputs(const Region& region, std::vector<CallPort>& ports) {
  constexpr uint64_t kMostBytes = uint64_t{256} << 10;
  constexpr int kMostUpdates = 2;
  const auto is_small = [](const CallPort& port) {
    return port.is_input && port.bindable && port.size_bytes <= kMostBytes;
  };
  std::set<BufferId> small;
  for (const CallPort& port : ports) {
    if (is_small(port)) small.insert(region.ports[port.id].buffer);
  }
  const auto users = std::ranges::count_if(region.call.operations, [&](const Operation& operation) {
    return std::ranges::any_of(buffers_named(operation), [&](BufferId id) { return small.contains(id); });
  });
  for (CallPort& port : ports) port.busy = users > kMostUpdates && is_small(port);
}

}  // namespace

std::set<PortId> bindable_ports(const Program& program) {
  const Region& region = program.regions.front();
  std::set<BufferId> written;
  std::set<BufferId> written_too_soon;
  bool guards_follow = false;
  for (const Operation& operation : region.call.operations | std::views::reverse) {
    guards_follow = guards_follow || traits_of(program, operation.action).needs_host;
    written.insert(operation.writes.begin(), operation.writes.end());
    if (guards_follow) written_too_soon.insert(operation.writes.begin(), operation.writes.end());
  }
  std::set<BufferId> taken;
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) taken.insert(pointer.target.buffer);
  }
  for (const Operation& operation : region.call.operations) {
    if (const Traits traits = traits_of(program, operation.action); traits.has_blocks || traits.has_scalars)
      for_each_buffer(operation, [&](BufferId id) { taken.insert(id); });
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

LoweredCall::LoweredCall(const Model& source, const RegionStorage& buffers, const Guards& guards)
    : model(source),
      storage(buffers),
      inputs(ports_with_role(model.region(), PortRole::kInput)),
      outputs(ports_with_role(model.region(), PortRole::kOutput)),
      states(ports_with_role(model.region(), PortRole::kState)) {
  const Table<OperationId, Operation>& operations = model.region().call.operations;
  for (const OperationId id : operations.ids()) {
    for_each_nested(operations[id], [&](const Operation& operation) {
      launches.emplace(&operation, model.lowering().lower(program(), operation, storage, guards.landing(id)));
      has_bindings = has_bindings || !launch_of(operation).bindings.empty();
    });
  }
  const std::set<PortId> bindable = bindable_ports(program());
  for (const bool is_input : {true, false}) {
    const std::vector<PortId>& slots = is_input ? inputs : outputs;
    for (const PortId id :
         ports_with_bytes(model.region(), is_input ? PortRole::kInput : PortRole::kOutput)) {
      ports.push_back({.id = id,
                       .is_input = is_input,
                       .slot = static_cast<size_t>(std::ranges::lower_bound(slots, id) - slots.begin()),
                       .size_bytes = port(id).type.size_bytes(),
                       .bindable = bindable.contains(id)});
    }
  }
  mark_busy_inputs(model.region(), ports);
}

}  // namespace leapp
