#include "passes/uses.h"

#include <algorithm>

#include "code/clock.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

void sort_and_dedupe(std::vector<BufferId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

std::vector<BufferId> buffers_named(const Operation& operation) {
  std::vector<BufferId> named;
  visit_buffers(operation, [&](BufferId id) { named.push_back(id); });
  sort_and_dedupe(named);
  return named;
}

void replace_buffers(Operation& operation, const Table<BufferId, BufferId>& replacements) {
  visit_buffers(operation, [&](BufferId& id) { id = replacements[id]; });
  sort_and_dedupe(operation.reads);
  sort_and_dedupe(operation.writes);
}

void keep_and_replace(const Program& program, Region& region, const std::vector<OperationId>& staying,
                      const Table<BufferId, BufferId>& replacements) {
  if (staying.size() == region.operations.size()) return;
  Table<OperationId, Operation> kept;
  for (const OperationId id : staying)
    replace_buffers(kept.emplace_back(std::move(region.operations[id])), replacements);
  region.operations = std::move(kept);
  link_operations(program, region);
}

Table<BufferId, BufferId> no_replacements(const Region& region) {
  const std::vector<BufferId> ids = region.buffers.ids();
  return {ids.begin(), ids.end()};
}

Table<BufferId, Uses> find_uses(const Region& region) {
  Table<BufferId, Uses> uses(region.buffers.size());
  for (const OperationId id : region.operations.ids()) {
    const Operation& operation = region.operations[id];
    for (const BufferId buffer : buffers_named(operation)) uses[buffer].all.push_back(id);
    for (const BufferId buffer : operation.reads) uses[buffer].readers.push_back(id);
    for (const BufferId buffer : operation.writes) uses[buffer].writers.push_back(id);
  }
  return uses;
}

bool is_plain_scratch(const Buffer& buffer) {
  return buffer.kind == BufferKind::kScratch && !buffer.global && buffer.initial.empty();
}

bool is_repeatable(const Program& program, const Operation& operation) {
  if (runs_alone(program, operation)) return false;
  const auto* launch = std::get_if<Launch>(&operation.action);
  if (launch == nullptr) return true;
  const Kernel& kernel = program.kernels[launch->kernel];
  if (!kernel.effects.analysed()) return program.modules[kernel.module].vendor;
  return !kernel.effects.adds_floats_atomically && !reads_clock(kernel.effects);
}

std::set<BufferId> reached_through_memory(const Region& region) {
  std::set<BufferId> reached;
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) reached.insert(pointer.target.buffer);
  }
  for (const Operation& operation : region.operations) {
    const auto* launch = std::get_if<Launch>(&operation.action);
    if (launch == nullptr) continue;
    std::set<BufferId> passed;
    for (const Relocation& pointer : launch->relocations) passed.insert(pointer.target.buffer);
    for (const BufferId id : buffers_named(operation)) {
      if (!passed.contains(id)) reached.insert(id);
    }
  }
  return reached;
}

}  // namespace leapp
