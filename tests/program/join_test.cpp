#include "program/join.h"

#include <doctest/doctest.h>

#include "program/check.h"
#include "program/traversal.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Ids = std::vector<OperationId>;

PortRef port(uint32_t region, uint32_t index) { return {RegionId{region}, PortId{index}}; }

/// The one region, once it has passed every check but that of its numbers.
Region joined(const Program& program) {
  Program whole = join_regions(program);
  Region region = whole.regions.front();
  uint32_t number = 0;
  for (Operation* operation : all_operations(whole.regions.front())) operation->number = number++;
  for (Buffer& buffer : whole.regions.front().buffers) buffer.number = number++;
  check_program(whole);
  return region;
}

const Ids& after(const Region& region, uint32_t index) { return region.call.operations.at(index).after; }

}  // namespace

TEST_CASE("work waits only for the edges that it needs, and reads them in place") {
  ProgramBuilder builder{"sense"};
  builder.launch("pass", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  builder.add_region("act");
  const BufferId prepared = builder.scratch("prepared");
  builder.launch("pass", {.reads = {builder.input("gain")}, .writes = {prepared}});
  builder.launch("mix", {.reads = {builder.input("x"), prepared}, .writes = {builder.output("y")}});
  Program program = builder.build();
  program.edges = {{port(0, 1), port(1, 1)}};

  const Region whole = joined(program);
  REQUIRE(whole.call.operations.size() == 3);
  CHECK(after(whole, 1).empty());
  CHECK(after(whole, 2) == Ids{OperationId{0}, OperationId{1}});
  CHECK(whole.call.operations.back().number == 1);
  CHECK(whole.ports.size() == 4);
  CHECK(whole.ports.back().name == "act/y");
  std::vector<std::string> regions;
  for (const Operation& operation : whole.call.operations)
    regions.push_back(program.regions[operation.origin.region].name);
  CHECK(regions == std::vector<std::string>{"sense", "act", "act"});
}

TEST_CASE("feedback that hands on a state's old value goes through a copy") {
  ProgramBuilder builder{"sense"};
  builder.launch("pass", {.reads = {builder.input("last")}, .writes = {builder.output("y")}});
  builder.add_region("delay");
  const BufferId held = builder.state("held");
  builder.alias_output("old", held);
  builder.launch("pass", {.reads = {builder.input("x")}, .writes = {builder.rebind("held")}});
  Program program = builder.build();
  program.edges = {{port(0, 1), port(1, 2)}, {port(1, 1), port(0, 0)}};

  const Region whole = joined(program);
  const Port& last = whole.ports.front();
  CHECK(last.role == PortRole::kState);
  const auto& copy = std::get<Copy>(whole.call.operations.back().action);
  CHECK(copy.source.buffer == whole.ports.at(2).buffer);
  CHECK(copy.target.buffer == last.next);
}

TEST_CASE("loading comes first, and planned memory keeps its order and stays apart") {
  ProgramBuilder builder{"first"};
  for (const bool second : {false, true}) {
    if (second) builder.add_region("second");
    builder.fill(builder.buffer("table", BufferKind::kConstant, 16));
    builder.move_to_load();
    for (const char* name : {"a", "b"}) builder.fill(builder.scratch(name, 400));
    builder.output("y");
  }
  Program program = builder.build();
  for (Region& region : program.regions) {
    region.buffers.at(1).offset_bytes = region.buffers.at(2).offset_bytes = 0;
    region.call.operations.back().after = {OperationId{0}};
  }

  const Region whole = joined(program);
  CHECK(whole.load.operations.size() == 2);
  CHECK(after(whole, 1) == Ids{OperationId{0}});
  CHECK(after(whole, 2).empty());
  CHECK(after(whole, 3) == Ids{OperationId{2}});
  CHECK(whole.buffers.at(2).offset_bytes == 0U);
  CHECK(whole.buffers.at(6).offset_bytes == 1024U);  // beyond the first's padding
}

TEST_CASE("a guard runs alone in the whole, and a module with variables is not shared") {
  ProgramBuilder builder{"first"};
  const ModuleId module = builder.use_module(blob_of<int>({1}));
  for (const bool second : {false, true}) {
    if (second) builder.add_region("second");
    const BufferId counter = builder.persistent("counter", blob_of<int>({0}));
    builder.region().buffers[counter].global = {module, "counter"};
    if (second) builder.guard(builder.input("x"), blob_of<float>({1}));
    builder.launch("count", {.writes = {builder.output("y")}, .updates = {counter}});
  }
  const Region whole = joined(builder.build());
  CHECK(after(whole, 1) == Ids{OperationId{0}});
  CHECK(whole.buffers.at(0).global != whole.buffers.at(2).global);
  CHECK(std::get<Launch>(whole.call.operations.at(0).action).kernel !=
        std::get<Launch>(whole.call.operations.at(2).action).kernel);
}

}  // namespace leapp
