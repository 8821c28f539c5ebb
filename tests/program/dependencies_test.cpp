#include "program/dependencies.h"

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "support/program_builder.h"

namespace leapp {
namespace {

using Ids = std::vector<OperationId>;

struct Buffers : ProgramBuilder {
  BufferId a = scratch("a");
  BufferId b = scratch("b");
  BufferId c = scratch("c");

  Ids after(OperationId id) const { return build().regions.front().call.operations[id].after; }
  bool covers_a(const Action& action) { return covered_buffer(region(), action) == a; }
};

bool overlap(const std::vector<BufferId>& one, const std::vector<BufferId>& other) {
  return std::ranges::find_first_of(one, other) != one.end();
}

TEST_CASE_FIXTURE(Buffers, "readers follow the writer but not each other, and the next writer follows them") {
  const OperationId write = fill(a);
  const OperationId first = copy(a, b);
  const OperationId second = copy(a, c);
  const OperationId rewrite = fill(a);
  CHECK(after(write).empty());
  CHECK(after(first) == Ids{write});
  CHECK(after(second) == Ids{write});
  CHECK(after(rewrite) == Ids{first, second});
  CHECK(critical_path(build().regions.front().call).size() == 3);
  CHECK(critical_path({}).empty());
}

TEST_CASE_FIXTURE(Buffers, "a pointer that a launch only holds orders nothing") {
  fill(a);
  CHECK(after(launch("hold", {.writes = {b}, .holds = {a}})).empty());
}

TEST_CASE_FIXTURE(Buffers, "a cooperative launch overlaps nothing") {
  const Ids before{fill(a), fill(b)};
  const OperationId alone = launch("together", {}, {.cooperative = true});
  CHECK(after(alone) == before);
  CHECK(after(fill(c)) == Ids{alone});
}

TEST_CASE_FIXTURE(Buffers, "launches that may hide a barrier between their blocks take turns") {
  const OperationId first = launch("unknown", {.writes = {a}}, {.grid = {2, 1, 1}});
  CHECK(after(launch("unknown", {.writes = {b}})).empty());
  const OperationId second = launch("unknown", {.writes = {c}}, {.grid = {2, 1, 1}});
  CHECK(after(second) == Ids{first});

  Program program = build();
  SUBCASE("unless they were analysed") { program.kernels.front().effects.unknown_because.clear(); }
  SUBCASE("unless they are a vendor's") { program.modules.front().vendor = true; }
  RegionEditor{program, program.regions.front(), "test"}.finish();
  CHECK(program.regions.front().call.operations[second].after.empty());
}

TEST_CASE_FIXTURE(Buffers, "only a copy or a fill of every byte covers a buffer") {
  CHECK(covers_a(Fill{.target = {a}, .element_bytes = 4, .columns = 4}));
  CHECK(covers_a(Fill{.target = {a}, .columns = 8, .rows = 2, .pitch_bytes = 8}));
  CHECK(!covers_a(Fill{.target = {a}, .columns = 4, .rows = 2, .pitch_bytes = 12}));
  CHECK(!covers_a(Fill{.target = {a}, .columns = 15}));
  CHECK(!covers_a(Fill{.target = {b}, .columns = 16}));
  CHECK(covers_a(Copy{{b}, {a}, {4, {{2, 4, 8}, {2, 8, 4}}}}));
  CHECK(!covers_a(Copy{{b}, {a}, {4, {{4, 4, 0}}}}));
  CHECK(!covers_a(Copy{{a}, {a}, {16}}));
  const OperationId kernel = launch("set", {.writes = {a}});
  CHECK(!covers_a(region().call.operations[kernel].action));
}

TEST_CASE("in a random program, two operations are ordered exactly if a chain of conflicts joins them") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    ProgramBuilder builder;
    for (int i = 0; i < 8; ++i) builder.scratch("s");
    const auto any = [&] { return static_cast<BufferId>(random() % 8); };
    for (int i = 0; i < 16; ++i) builder.launch("mix", {.reads = {any(), any()}, .writes = {any()}});
    const Table<OperationId, Operation> operations = builder.build().regions.front().call.operations;
    Table<OperationId, std::set<OperationId>> linked;
    Table<OperationId, std::set<OperationId>> needed;
    for (const Operation& later : operations) {
      std::set<OperationId> by_links;
      std::set<OperationId> by_conflicts;
      for (const OperationId id : linked.ids()) {
        const Operation& earlier = operations[id];
        if (std::ranges::count(later.after, id) != 0) by_links.insert(linked[id].begin(), linked[id].end());
        if (overlap(earlier.writes, later.reads) || overlap(earlier.writes, later.writes) ||
            overlap(earlier.reads, later.writes)) {
          by_conflicts.insert(needed[id].begin(), needed[id].end());
        }
      }
      for (auto* set : {&by_links, &by_conflicts}) set->insert(static_cast<OperationId>(linked.size()));
      linked.add(by_links);
      needed.add(by_conflicts);
    }
    CHECK(linked == needed);
  }
}

}  // namespace
}  // namespace leapp
