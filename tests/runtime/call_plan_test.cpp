#include "runtime/call_plan.h"

#include <doctest/doctest.h>

#include "program/join.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Edges = std::vector<std::vector<size_t>>;

Edges edges_of(const Program& program, const std::set<PortId>& in_place = {}) {
  Edges edges;
  for (const CallStep& step : plan_call(program, in_place)) edges.push_back(step.after);
  return edges;
}

Program two_branches() {
  ProgramBuilder builder;
  const BufferId a = builder.input("a");
  const BufferId b = builder.input("b");
  const BufferId left = builder.scratch("left");
  const BufferId right = builder.scratch("right");
  builder.launch("f", {.reads = {a}, .writes = {left}});
  builder.launch("g", {.reads = {b}, .writes = {right}});
  builder.launch("h", {.reads = {a, left, right}, .writes = {builder.output("y")}});
  return builder.build();
}

TEST_CASE("the inputs precede only the first users of their buffers, and no edge is implied by others") {
  CHECK(edges_of(two_branches()) == Edges{{}, {0}, {0}, {1, 2}, {3}});
}

TEST_CASE("a port in place has no step") {
  CHECK(edges_of(two_branches(), {PortId{0}, PortId{2}}) == Edges{{}, {}, {0}, {1, 2}});
}

TEST_CASE("outputs and state follow a guard that they do not depend on") {
  ProgramBuilder builder;
  builder.fill(builder.output("y"));
  builder.state("h");
  builder.fill(builder.rebind("h"));
  builder.guard(builder.persistent("flag", blob_of<float>({1})), blob_of<float>({1}));
  CHECK(edges_of(builder.build()) == Edges{{}, {}, {0, 1}, {2}, {2}});
}

TEST_CASE("an output follows an input that it does not depend on, as their memory may overlap") {
  ProgramBuilder builder;
  builder.input("unused");
  builder.fill(builder.output("y"));
  CHECK(edges_of(builder.build()) == Edges{{}, {}, {0, 1}});
}

TEST_CASE("state is carried after its next value is written and its old one is read") {
  ProgramBuilder builder;
  const BufferId h = builder.state("h");
  builder.fill(builder.rebind("h"));
  builder.alias_output("old", h);
  CHECK(edges_of(builder.build()) == Edges{{}, {}, {0, 1}});
}

TEST_CASE("a region's operations follow those of an earlier region that feed them") {
  ProgramBuilder builder{"first"};
  builder.fill(builder.output("a"));
  builder.fill(builder.output("b"));
  builder.add_region("second");
  builder.launch("f", {.reads = {builder.input("a"), builder.input("b")}, .writes = {builder.scratch("c")}});
  Program program = builder.build();
  for (const PortId port : {PortId{0}, PortId{1}})
    program.edges.push_back({{RegionId{0}, port}, {RegionId{1}, port}});
  CHECK(edges_of(join_regions(program), {PortId{0}, PortId{1}}) == Edges{{}, {}, {0, 1}});
}

}  // namespace
}  // namespace leapp
