#include "recover/ports.h"

#include <algorithm>

#include "base/text.h"
#include "program/names.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using journal::MarkerRole;
using journal::PortMarker;

PortRole role_of(MarkerRole role) {
  return role == MarkerRole::kInput    ? PortRole::kInput
         : role == MarkerRole::kOutput ? PortRole::kOutput
                                       : PortRole::kState;
}

std::string port_name(const Call& call, const PortMarker& marker) {
  const bool both = marker.role != MarkerRole::kState &&
                    call.marker(MarkerRole::kInput, marker.name) != nullptr &&
                    call.marker(MarkerRole::kOutput, marker.name) != nullptr;
  return both ? marker.name + (marker.role == MarkerRole::kInput ? "_in" : "_out") : marker.name;
}

void require_distinct_names(const RegionCalls& region, const Ports& found) {
  std::set<std::string> taken;
  for (const Port& port : found.ports) {
    if (taken.insert(port.name).second) continue;
    throw refusal(region.name, formatted("two of its ports would be called '{}'", port.name),
                  "mark each port once in a call, under a name of its own");
  }
}

const Blob& value_in(const RegionCalls& region, const Call& call, const PortMarker& captured) {
  const PortMarker* marker = call.marker(captured.role, captured.name);
  if (marker != nullptr && marker->type == captured.type) return marker->value;
  throw refusal(region.name,
                formatted("operations differ between calls: port '{}' is {} in call {} and {} in call {}",
                          captured.name, marker != nullptr ? to_string(marker->type) : "missing", call.number,
                          to_string(captured.type), region.calls.back().number),
                "mark the same ports, with the same types and shapes, in every call");
}

void add_port(const RegionCalls& region, const PortMarker& marker, Ports& found) {
  const Call& captured = region.calls.back();
  if (marker.role != MarkerRole::kNextState) {
    found.of_marker[&marker] = found.ports.add({.name = port_name(captured, marker),
                                                .role = role_of(marker.role),
                                                .type = marker.type,
                                                .meaning = marker.meaning});
    if (marker.role != MarkerRole::kState || captured.marker(MarkerRole::kNextState, marker.name) != nullptr)
      return;
  } else if (const auto state = found.of_marker.find(captured.marker(MarkerRole::kState, marker.name));
             state != found.of_marker.end() && state->first->type == marker.type) {
    found.of_marker[&marker] = state->second;
    return;
  }
  throw refusal(
      region.name,
      formatted("state '{}' is not declared and then updated as {}", marker.name, to_string(marker.type)),
      "declare it with `leapp_state` or `state_tensors` first, and give its next value the same type and "
      "shape");
}

/// A linear copy of one whole buffer to another of its size.
const Copy* whole_copy(const Region& region, const Operation& operation) {
  const auto* copy = std::get_if<Copy>(&operation.action);
  const bool whole = copy != nullptr && copy->pattern.loops.empty() &&
                     covered_buffer(region, operation.action).has_value() &&
                     region.buffers[copy->source.buffer].size_bytes == copy->pattern.run_bytes;
  return whole ? copy : nullptr;
}

/// The buffer that the port gives up is left unused.
void rebind(Region& region, BufferId& ports_buffer, BufferId other) {
  region.buffers[std::exchange(ports_buffer, other)].kind = BufferKind::kScratch;
  region.buffers[other].kind = BufferKind::kPort;
}

}  // namespace

Ports find_ports(const RegionCalls& region) {
  Ports found;
  for (const RecordedStep& step : region.calls.back().steps) {
    if (step.marker != nullptr) add_port(region, *step.marker, found);
  }
  require_distinct_names(region, found);
  if (std::ranges::count(found.ports, PortRole::kInput, &Port::role) == std::ssize(found.ports)) {
    throw refusal(region.name, "it has no output and no state",
                  "mark its results with `leapp_output` or `output_tensors`");
  }
  for (const Call& call : region.calls) {
    Case recorded{call.number, Table<PortId, PortValues>(found.ports.size())};
    for (const auto& [marker, port] : found.of_marker) {
      PortValues& values = recorded.values[port];
      (enters(*marker) ? values.before : values.after) = value_in(region, call, *marker);
    }
    if (call.is_case) found.cases.push_back(std::move(recorded));
  }
  return found;
}

bool is_free_name(const Region& region, std::string_view name) {
  return std::ranges::none_of(region.ports, [&](const Port& port) {
    const auto [shorter, longer] = std::minmax<std::string_view>({name, port.name});
    const std::string_view rest = longer.substr(std::min(shorter.size(), longer.size()));
    return longer.starts_with(shorter) && (rest.empty() || rest == "_in" || rest == "_out");
  });
}

void elide_port_copies(RegionEditor& editor) {
  Region& region = editor.region();
  // Where each buffer is first used and last written.
  std::map<BufferId, const Operation*> first_use;
  std::map<BufferId, const Operation*> last_write;
  for (const Operation& operation : region.call.operations) {
    for (const BufferId id : operation.reads) first_use.emplace(id, &operation);
    for (const BufferId id : operation.writes) {
      first_use.emplace(id, &operation);
      last_write[id] = &operation;
    }
  }
  const auto is_plain = [&](BufferId id) {
    return !region.buffers[id].global && region.buffers[id].kind == BufferKind::kScratch;
  };
  std::set<BufferId> state_buffers;
  for (Port& port : region.ports) {
    if (port.role == PortRole::kOutput || !first_use.contains(port.buffer)) continue;
    const Operation* entry = first_use.at(port.buffer);
    const Copy* copy = whole_copy(region, *entry);
    if (copy != nullptr && is_plain(copy->target.buffer) && first_use.at(copy->target.buffer) == entry) {
      region.buffers[copy->target.buffer].initial = std::exchange(region.buffers[port.buffer].initial, {});
      rebind(region, port.buffer, copy->target.buffer);
      editor.remove(*entry);
    }
    if (port.role == PortRole::kState) state_buffers.insert(port.buffer);
  }
  for (Port& port : region.ports) {
    BufferId& result = port.role == PortRole::kState ? port.next : port.buffer;
    if (port.role == PortRole::kInput || !last_write.contains(result)) continue;
    const Operation* exit = last_write.at(result);
    const Copy* copy = whole_copy(region, *exit);
    if (copy == nullptr) continue;
    const BufferId source = copy->source.buffer;
    const bool is_final = !last_write.contains(source) || last_write.at(source) < exit;
    const bool another_state =
        port.role == PortRole::kState && source != port.buffer && state_buffers.contains(source);
    if (!is_final || another_state || (!is_plain(source) && region.buffers[source].kind != BufferKind::kPort))
      continue;
    rebind(region, result, source);
    editor.remove(*exit);
  }
}

}  // namespace leapp::recover
