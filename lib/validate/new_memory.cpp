#include "validate/new_memory.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "program/dependencies.h"
#include "tensor/compare.h"
#include "validate/host_call.h"

namespace leapp {
namespace {

constexpr RegionId kRegion{};

/// Not a number in every floating type, and -1 as an index.
constexpr uint8_t kDirt = 0xFF;

constexpr unsigned kTimeLimitSeconds = 60;

std::vector<BufferId> uncovered_scratch(const Region& region) {
  const std::set<BufferId> covered = covered_first(region, region.operations);
  std::vector<BufferId> ids = region.buffers.ids();
  std::erase_if(ids, [&](BufferId id) {
    const Buffer& buffer = region.buffers[id];
    return buffer.kind != BufferKind::kScratch || buffer.global || covered.contains(id);
  });
  return ids;
}

/// The outputs' buffers that a call writes, but neither fills from a port nor covers.
std::set<BufferId> uncovered_outputs(const Region& region) {
  std::set<BufferId> written;
  for (const Operation& operation : region.operations)
    written.insert(operation.writes.begin(), operation.writes.end());
  for (const BufferId id : covered_first(region, region.operations)) written.erase(id);
  for (const Port& port : region.ports) {
    if (!port.pruned && port.role != PortRole::kOutput) written.erase(port.buffer);
  }
  std::erase_if(written, [&](BufferId id) {
    const Buffer& buffer = region.buffers[id];
    return !buffer.initial.empty() || std::ranges::none_of(region.ports, [&](const Port& port) {
      return !port.pruned && port.buffer == id;
    });
  });
  return written;
}

bool gives_first_case(const Program& program, Session& session, bool exact) {
  const Region& region = program.regions[kRegion];
  HostCall call{program, session};
  call.run(region.cases.front(), kDirt);
  return std::ranges::all_of(region.ports.ids(), [&](PortId id) {
    const Port& port = region.ports[id];
    if (port.pruned || port.role == PortRole::kInput) return true;
    const Bytes expected = region.cases.front().values[id].after.bytes();
    return compare(port.type, expected, call.value({kRegion, id}), {.exact = exact}).verdict !=
           Verdict::kFailed;
  });
}

}  // namespace

bool needs_clean_memory(const Program& program, Session& session, bool exact) {
  std::set<BufferId> uncovered = uncovered_outputs(program.regions[kRegion]);
  for (const BufferId id : uncovered_scratch(program.regions[kRegion])) uncovered.insert(id);
  if (uncovered.empty()) return false;
  alarm(kTimeLimitSeconds);
  try {
    session.reset(session.stream());
    for (const BufferId id : uncovered) session.clear_buffer(kRegion, id, session.stream(), kDirt);
    return !gives_first_case(program, session, exact);
  } catch (const Error&) {
    return true;
  }
}

void keep_memory_clean(const Program& program, Region& region) {
  for (const BufferId id : uncovered_scratch(region)) region.buffers[id].kind = BufferKind::kPersistent;
  for (const BufferId id : uncovered_outputs(region)) {
    Operation clear = make_operation(Fill{.target = {id}, .columns = region.buffers[id].size_bytes});
    clear.number = std::ranges::max(region.operations, {}, &Operation::number).number + 1;
    region.operations.insert(region.operations.begin(), std::move(clear));
  }
  link_operations(program, region);
  region.notes.push_back(
      {true,
       "the program reads new memory before writing it, which held zeros while it was traced; "
       "its model clears its outputs and keeps each buffer apart, and so needs more memory"});
}

}  // namespace leapp
