#include <doctest/doctest.h>

#include "passes/analysed.h"
#include "passes/optimisations.h"

namespace leapp {
namespace {

/// Launches of "scale" load their first scalar, and not their second.
struct Repeating : Analysed {
  void scale(BufferId source, BufferId target, uint32_t factor = 2, const LaunchShape& shape = {}) {
    launch("scale", {.reads = {source}, .writes = {target}, .scalars = {factor, ++leftover}}, shape);
  }

  Program loading() const {
    Program built = program();
    built.kernels.front().effects.loaded = {{0, 20}};
    return built;
  }

  uint32_t leftover = 0;
  BufferId z = output("z");
};

TEST_CASE_FIXTURE(Repeating, "a chain that repeats an earlier one goes, whatever lies in unused parameters") {
  const BufferId first = scratch("first");
  const BufferId second = scratch("second");
  scale(x, t);
  scale(t, first);
  map(first, y);
  scale(x, u);
  scale(u, second);
  map(second, z);
  const Program result = drop_repeats(loading());
  CHECK(numbers_of_operations(result) == Numbers{0, 1, 2, 5});
  CHECK(checked(result).call.operations.back().reads == std::vector{first});
}

TEST_CASE_FIXTURE(Repeating, "a launch stays if anything that decides its result differs") {
  scale(x, t);
  SUBCASE("a parameter") { scale(x, u, 3); }
  SUBCASE("the source") { scale(weights, u); }
  SUBCASE("the shape") { scale(x, u, 2, {.shared_bytes = 4}); }
  SUBCASE("the result's size") { scale(x, scratch("larger", 32)); }
  SUBCASE("an offset") {
    scale(x, u);
    std::get<Launch>(region().call.operations.back().action).relocations.front().target.offset_bytes = 4;
  }
  SUBCASE("what the source holds") {
    launch("double", {.updates = {x}});
    scale(x, u);
  }
  CHECK(drop_repeats(loading()) == loading());
}

TEST_CASE_FIXTURE(Repeating, "a launch stays if the two results cannot be one buffer") {
  SUBCASE("one is partly written before") {
    scale(x, t);
    fill(u);
    scale(x, u);
  }
  SUBCASE("one is a port") {
    scale(x, t);
    scale(x, y);
  }
  SUBCASE("later") {
    scale(x, t);
    scale(x, u);
    SUBCASE("the first changes") { launch("double", {.updates = {t}}); }
    SUBCASE("the second changes") { launch("double", {.updates = {u}}); }
    SUBCASE("a kernel has both") { join(t, u, y); }
  }
  CHECK(drop_repeats(loading()) == loading());
}

TEST_CASE_FIXTURE(Repeating, "a kernel whose result may vary from run to run never repeats") {
  scale(x, t);
  scale(x, u);
  Program built = loading();
  CHECK(numbers_of_operations(drop_repeats(built)) == Numbers{0});
  SUBCASE("a clock") { built.kernels.front().effects.reads.direct.globals = {kClockVariable}; }
  SUBCASE("a vendor's") {
    built.kernels.front().effects = {};
    built.modules.front().vendor = true;
  }
  CHECK(drop_repeats(built) == built);
}

}  // namespace
}  // namespace leapp
