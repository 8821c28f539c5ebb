#pragma once

#include "program/program.h"

namespace leapp {

/// Calls `visit` with each BufferId in the operation, which may be const. One buffer may come many times.
template <typename AnyOperation, typename Visit>
void visit_buffers(AnyOperation& operation, Visit visit) {
  for (auto& id : operation.reads) visit(id);
  for (auto& id : operation.writes) visit(id);
  if (auto* launch = std::get_if<Launch>(&operation.action)) {
    for (auto& relocation : launch->relocations) visit(relocation.target.buffer);
  } else if (auto* copy = std::get_if<Copy>(&operation.action)) {
    visit(copy->source.buffer);
    visit(copy->target.buffer);
  } else if (auto* fill = std::get_if<Fill>(&operation.action)) {
    visit(fill->target.buffer);
  } else {
    visit(std::get<Guard>(operation.action).source.buffer);
  }
}

/// Calls `visit` on each mention of a buffer by a port or an operation.
template <typename Visit>
void visit_buffer_uses(Region& region, Visit visit) {
  for (Port& port : region.ports) {
    if (!port.pruned) visit(port.buffer);
    if (!port.pruned && port.role == PortRole::kState) visit(port.next);
  }
  for (Operation& operation : region.operations) visit_buffers(operation, visit);
}

}  // namespace leapp
