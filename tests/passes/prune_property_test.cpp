// Runs random programs, whole and pruned, on a model of a GPU in which a buffer is two words.

#include <doctest/doctest.h>

#include <random>

#include "passes/prune.h"
#include "program/check.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Words = std::array<uint64_t, 2>;

uint64_t mixed(uint64_t state, uint64_t value) {
  return (state ^ value) * 0x9E3779B97F4A7C15 + (state >> 29);
}

/// A kernel mixes all that it reads, and writes only one word of each buffer, chosen by the data.
void execute(const Region& region, const Operation& operation, Table<BufferId, Words>& memory) {
  if (const auto* copy = std::get_if<Copy>(&operation.action)) {
    memory[copy->target.buffer] = memory[copy->source.buffer];
  } else if (const auto* fill = std::get_if<Fill>(&operation.action)) {
    memory[fill->target.buffer] = {};
  } else {
    uint64_t result = operation.number;
    for (const BufferId id : operation.reads) result = mixed(mixed(result, memory[id][0]), memory[id][1]);
    for (const BufferId id : operation.writes)
      memory[id][result >> 40 & 1] = mixed(result, region.buffers[id].number);
  }
}

/// The output `y` of each of many calls.
std::vector<Words> run(const Region& region) {
  Table<BufferId, Words> memory;
  for (const Buffer& buffer : region.buffers) {
    memory.add(buffer.initial.empty() ? Words{} : load<Words>(buffer.initial.bytes(), 0));
  }
  std::vector<Words> results;
  for (uint64_t call = 1; call <= 12; ++call) {
    for (const BufferId id : region.buffers.ids()) {
      if (region.buffers[id].kind == BufferKind::kScratch) memory[id] = {call, call};
    }
    for (const Port& port : region.ports) {
      if (!port.pruned && port.role == PortRole::kInput)
        memory[port.buffer] = {call, region.buffers[port.buffer].number};
    }
    for (const Operation& operation : region.call.operations) execute(region, operation, memory);
    results.push_back(memory[std::ranges::find(region.ports, "y", &Port::name)->buffer]);
    for (const Port& port : region.ports) {
      if (!port.pruned && port.role == PortRole::kState) memory[port.buffer] = memory[port.next];
    }
  }
  return results;
}

Program random_program(std::mt19937_64& random) {
  const auto value = [&] { return blob_of<uint64_t>({random(), random()}); };
  ProgramBuilder builder;
  const std::vector writable{builder.output("y"),
                             builder.output("z"),
                             builder.input("a"),
                             builder.input("b"),
                             builder.state("g", floats(4), value()),
                             builder.state("h", floats(4), value()),
                             builder.rebind("h"),
                             builder.persistent("p", value()),
                             builder.persistent("q", value()),
                             builder.scratch("s"),
                             builder.scratch("t")};
  builder.constant("w", value());
  const auto any = [&] { return static_cast<BufferId>(random() % builder.region().buffers.size()); };
  for (uint64_t left = random() % 16; left > 0; --left) {
    const BufferId target = writable[random() % writable.size()];
    const uint64_t kind = random() % 8;
    if (kind == 0) builder.fill(target);
    if (kind == 1 || kind == 2) builder.copy(any(), target);
    if (kind < 3) continue;
    const BufferId second = kind == 3 ? writable[random() % writable.size()] : target;
    builder.launch("mix", {.reads = {any(), any()}, .writes = {target, second}, .holds = {any()}});
  }
  return builder.build();
}

}  // namespace

TEST_CASE("pruning a random program keeps its output in every call") {
  uint64_t removed = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    const Program program = random_program(random);
    const PruneResult result = prune(program, {.keep = {"y"}});
    CHECK_NOTHROW(check_program(result.program));
    CHECK(run(result.program.regions.front()) == run(program.regions.front()));
    CHECK(prune(result.program, {.keep = {"y"}}).program == result.program);
    removed += result.report.before.operations - result.report.after.operations;
  }
  CHECK(removed > 1000);
}

}  // namespace leapp
