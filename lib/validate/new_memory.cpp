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

bool gives_first_case(const Program& program, Session& session, bool exact) {
  const Region& region = program.regions[kRegion];
  HostCall call{program, session};
  call.run(region.cases.front());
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
  const std::vector<BufferId> scratch = uncovered_scratch(program.regions[kRegion]);
  if (scratch.empty()) return false;
  alarm(kTimeLimitSeconds);
  try {
    session.reset(session.stream());
    for (const BufferId id : scratch) session.clear_buffer(kRegion, id, session.stream(), kDirt);
    return !gives_first_case(program, session, exact);
  } catch (const Error&) {
    return true;
  }
}

void keep_scratch_apart(Region& region) {
  for (const BufferId id : uncovered_scratch(region)) region.buffers[id].kind = BufferKind::kPersistent;
  region.notes.push_back(
      {true,
       "the program reads new memory before writing it, which held zeros while it was traced; "
       "its model keeps each buffer apart, and needs more memory until the program clears them"});
}

}  // namespace leapp
