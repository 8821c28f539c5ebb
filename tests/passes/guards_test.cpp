#include <doctest/doctest.h>

#include "passes/lower_guards.h"
#include "passes/optimisations.h"
#include "passes/prune.h"
#include "program/check.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Numbers = std::vector<uint32_t>;

Numbers numbers_in(const Program& program) {
  check_program(program);
  Numbers numbers;
  for (const Operation& operation : program.regions.front().call.operations)
    numbers.push_back(operation.number);
  return numbers;
}

/// Operation 0 gives `y` from `x`.
struct Guarded : ProgramBuilder {
  Guarded() { launch("apply", {.reads = {x}, .writes = {y}}); }

  void test_and_guard(BufferId source) {
    launch("test", {.reads = {source}, .writes = {flag}});
    guard(flag, one);
  }

  Blob one = blob_of<int32_t>({1});
  BufferId x = input("x");
  BufferId y = output("y");
  BufferId table = constant("table", one);
  BufferId flag = scratch("flag", 4);
};

TEST_CASE_FIXTURE(Guarded, "every later operation waits for a guard") {
  const OperationId barrier = guard(x, one);
  const OperationId unrelated = fill(flag);
  CHECK(build().regions.front().call.operations[unrelated].after == std::vector{barrier});
}

TEST_CASE_FIXTURE(Guarded, "pruning keeps a guard on the last line, and the input that only it needs") {
  test_and_guard(input("other"));
  const PruneResult result = prune(build(), {.keep = {"y"}});
  CHECK(numbers_in(result.program) == Numbers{0, 1, 2});
  CHECK(result.report.removed_inputs.empty());
  CHECK(result.report.decisions[1].reason.find("which guard 2 (a download at test.py:7) reads") !=
        std::string::npos);
  CHECK(result.report.decisions[2].reason.find("may have steered any later work") != std::string::npos);
}

TEST_CASE_FIXTURE(Guarded, "a guard on constants goes, with the work that only it needs") {
  test_and_guard(table);
  CHECK(numbers_in(fold_guards(build())) == Numbers{0});
  const PruneResult result = prune(build(), {});
  CHECK(numbers_in(result.program) == Numbers{0});
  CHECK(result.report.decisions[2].reason == "it depends only on constants, so it always holds");
}

TEST_CASE_FIXTURE(Guarded, "folding keeps what other work reads, even dead work") {
  test_and_guard(table);
  launch("gather", {.reads = {flag}, .writes = {scratch("unused")}});
  CHECK(numbers_in(fold_guards(build())) == Numbers{0, 1, 3});
}

TEST_CASE_FIXTURE(Guarded, "a guard stays if an input or an earlier call can reach it") {
  SUBCASE("state") { test_and_guard(state("h")); }
  SUBCASE("a counter that moves after it") {
    const BufferId counter = persistent("counter", one);
    test_and_guard(counter);
    launch("count", {.updates = {counter}});
  }
  SUBCASE("a partial write over an input's result") {
    launch("test", {.reads = {x}, .writes = {flag}});
    test_and_guard(table);
  }
  CHECK(fold_guards(build()) == build());
}

TEST_CASE_FIXTURE(Guarded, "lowering compiles once for the target, and not at all without a guard") {
  Numbers compiled;
  const Compiler compile = [&](const std::string& /*source*/, uint32_t architecture) {
    compiled.push_back(architecture);
    return Module{.cubin = Blob{Bytes(64)}};
  };
  CHECK(lower_guards(build(), compile) == build());
  guard(x, one);
  guard(y, one);
  const Program lowered = lower_guards(build(), compile);
  CHECK(numbers_in(lowered) == Numbers{0, 3, 4, 5, 6, 1, 2});
  CHECK(lower_guards(lowered, compile) == lowered);
  CHECK(compiled == Numbers{90});
}

}  // namespace
}  // namespace leapp
