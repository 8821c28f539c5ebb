#include <doctest/doctest.h>

#include "passes/analysed.h"
#include "passes/export_passes.h"
#include "passes/liveness.h"
#include "passes/optimisations.h"
#include "passes/stepwise.h"

namespace leapp {
namespace {

Numbers folded(const Program& program) { return numbers_of_operations(fold(program), &Region::load); }

TEST_CASE_FIXTURE(Analysed, "a chain from constants runs at load, and its buffers become constants") {
  map(x, y);
  map(weights, t);
  fill(u);
  launch("add", {.reads = {t}, .updates = {u}});
  join(x, u, y);
  CHECK(folded(program()) == Numbers{1, 2, 3});
  const Region result = checked(fold(program()));
  CHECK(result.buffers[u].kind == BufferKind::kConstant);
  CHECK(critical_path_length(result) == 2);
  CHECK(checked(make_stepwise(fold(program()), RegionId{0})) == checked(program()));
}

TEST_CASE_FIXTURE(
    Analysed, "folding adds at most 64 MiB or a sixteenth of the constants, and gives up the largest first") {
  constexpr uint64_t kMebibyte = uint64_t{1} << 20;
  for (const uint64_t size : {40, 30}) {
    const BufferId widened = scratch("widened", size * kMebibyte);
    const BufferId scaled = scratch("scaled", 10 * kMebibyte);
    map(weights, widened);
    map(widened, scaled);
    join(x, scaled, y);
  }
  map(weights, t);
  CHECK(folded(program()) == Numbers{3, 4, 6});
  buffer("more weights", BufferKind::kConstant, 1600 * kMebibyte);
  CHECK(folded(program()) == Numbers{0, 1, 3, 4, 6});
}

TEST_CASE_FIXTURE(Analysed, "a launch folds only if every writer of its buffers does") {
  map(weights, t);
  SUBCASE("a later one") { map(x, t); }
  SUBCASE("one that reads a constant's value too early") {
    join(x, t, u);
    launch("double", {.updates = {t}});
  }
  join(t, u, y);
  CHECK(folded(program()).empty());
}

TEST_CASE_FIXTURE(Analysed, "what writes a port, or has the address of what varies, stays in the call") {
  SUBCASE("an output") { map(weights, y); }
  SUBCASE("state") { map(weights, state("h")); }
  SUBCASE("a parameter") { launch("note", {.reads = {weights}, .writes = {t}, .holds = {x}}); }
  SUBCASE("a table") {
    const BufferId table = constant("table", Blob{Bytes(8)});
    region().buffers[table].relocations = {{0, {x}}};
    map(table, t);
  }
  CHECK(folded(program()).empty());
}

TEST_CASE_FIXTURE(Analysed, "a lasting buffer folds unless a call reads what an earlier one wrote") {
  const BufferId kept = persistent("kept", blob_of<float>({5, 6, 7, 8}));
  Numbers expected;
  SUBCASE("written first") { expected = {index_of(map(weights, kept))}; }
  SUBCASE("added to") { launch("add", {.reads = {weights}, .updates = {kept}}); }
  SUBCASE("read first") {
    join(x, kept, t);
    map(weights, kept);
  }
  join(x, kept, y);
  CHECK(folded(program()) == expected);
}

TEST_CASE_FIXTURE(Analysed, "nothing folds in a module of which each session has its own copy") {
  const ModuleId module = use_module(Blob{Bytes(4)});
  const BufferId counter = persistent("counter", Blob{Bytes(4)});
  region().buffers[counter].global = Global{module, "counter"};
  map(weights, t);
  launch("count", {.reads = {t}, .writes = {y}, .updates = {counter}});
  CHECK(folded(program()).empty());
}

TEST_CASE_FIXTURE(Analysed, "a kernel whose result may vary from run to run does not fold") {
  map(weights, t);
  join(x, t, y);
  Program built = program();
  Effects& effects = built.kernels.front().effects;
  SUBCASE("a clock") { effects.reads.direct.globals = {kClockVariable}; }
  SUBCASE("atomic additions") { effects.adds_floats_atomically = true; }
  SUBCASE("polling") { effects.polls = true; }
  SUBCASE("unread code") { effects = {}; }
  CHECK(folded(built).empty());
}

TEST_CASE_FIXTURE(Analysed, "a vendor's kernel folds unless it shares a workspace with the call") {
  const BufferId workspace = persistent("workspace", Blob{Bytes(16)});
  const BufferId own = scratch("own");
  launch("unread", {.reads = {weights}, .updates = {t, own}});
  launch("unread", {.reads = {weights}, .updates = {u, workspace}});
  launch("unread", {.reads = {x}, .updates = {y, workspace}});
  Program built = program();
  built.modules.front().vendor = true;
  CHECK(folded(built) == Numbers{0});
}

TEST_CASE_FIXTURE(Analysed, "a guard on what has folded goes, and one on a clock stays") {
  const BufferId flag = persistent("flag", Blob{Bytes(4)});
  map(x, y);
  launch("test", {.reads = {weights}, .writes = {flag}});
  guard(flag, Blob{Bytes(4)});
  Program built = program();
  CHECK(checked(run_export_passes(built, {}, {"slim", "early-start"})).call.operations.size() == 1);
  built.regions.front().buffers[flag] = {.number = index_of(flag), .size_bytes = 4};
  built.kernels.back().effects.reads.direct.globals = {kClockVariable};
  const OperationFilter fallible = fallible_guards(built);
  CHECK(std::ranges::count_if(built.regions.front().call.operations,
                              [&](const Operation& each) { return fallible(RegionId{0}, each); }) == 1);
}

}  // namespace
}  // namespace leapp
