#include "program/pipeline.h"

#include <algorithm>

#include "program/names.h"
#include "program/traversal.h"

namespace leapp {
namespace {

template <typename Id>
void shift(Id& id, size_t count) {
  id = static_cast<Id>(index_of(id) + count);
}

}  // namespace

const Edge* edge_into(const Program& program, PortRef input) {
  const auto found = std::ranges::find(program.edges, input, &Edge::to);
  return found != program.edges.end() ? &*found : nullptr;
}

bool feeds_edge(const Program& program, PortRef output) {
  return std::ranges::find(program.edges, output, &Edge::from) != program.edges.end();
}

bool is_internal(const Program& program, PortRef output) {
  return port_at(program, output).origin == PortOrigin::kInternal && feeds_edge(program, output);
}

bool is_carried(const Program& program, PortRef port) {
  const Edge* edge = edge_into(program, port);
  return edge != nullptr ? is_feedback(*edge)
                         : port_at(program, port).role == PortRole::kState && !port_at(program, port).pruned;
}

void append_region(Program& program, Program other) {
  Region& region = program.regions.emplace_back(std::move(other.regions.front()));
  for_each_operand<KernelId>(region, [&](KernelId& id) { shift(id, program.kernels.size()); });
  for (Buffer& buffer : region.buffers) {
    if (buffer.global) shift(buffer.global->module, program.modules.size());
  }
  for (Kernel& kernel : other.kernels) {
    shift(kernel.module, program.modules.size());
    program.kernels.add(std::move(kernel));
  }
  for (Module& module : other.modules) program.modules.add(std::move(module));
  program.target = other.target;
}

}  // namespace leapp
