// What tracing a real program cannot easily be made to show. tests/record/test_diverging.py has the rest.

#include <csignal>

#include "stand_in/fixture.h"
#include "validate/proof.h"
#include "validate/validate.h"

namespace leapp {
namespace {

RegionProof located_proof(const Program& program) {
  RegionProof proof = prove(program).front();
  locate_failure(program, RegionId{}, {}, proof);
  return proof;
}

Blob all(float value) { return blob_of(Floats(kCount, value)); }

/// A program of `x` and `y` with one case, in which `x` is ones, and what eager is said to have shown of it.
struct Observed : KernelBuilder {
  void saw(uint32_t done, BufferId buffer, float value, bool external = false) {
    seen.push_back({done, external || done == 0, index_of(buffer), Fingerprint::of(all(value).digest())});
  }

  Program program(float eager_y) {
    add_case({{"x", {.before = all(1)}}, {"y", {.after = all(eager_y)}}});
    region().observations =
        encode_observations({static_cast<uint32_t>(region().call.operations.size()), {seen}});
    Program built = build();
    for (Kernel& kernel : built.kernels)
      kernel.effects = {.unknown_because = "", .adds_floats_atomically = kernel.symbol == "sum_atomically"};
    return built;
  }

  Divergence locate(float eager_y) { return validate(program(eager_y)).cases.front().divergence.value(); }

  BufferId x = input("x");
  BufferId y = output("y");
  BufferId t = scratch("t");
  std::vector<BufferObservation> seen;
};

TEST_CASE_FIXTURE(Observed, "a difference that is gone again is not blamed") {
  scale(x, t, 2);
  each("clamp_in_place", {.updates = {t}, .scalars = {bits(1)}});
  scale(t, y, 2);
  saw(1, t, 3);
  saw(2, t, 1);
  saw(3, y, 5);
  const Divergence found = locate(5);
  CHECK(found.operation->number == 2);
  CHECK(found.buffer->number == index_of(y));
  CHECK(found.cause == Cause::kUnknown);
  CHECK(found.confirmed);
}

TEST_CASE_FIXTURE(Observed, "atomic additions are blamed only if nothing after them has a cause of its own") {
  const BufferId weights = constant("weights", all(7));
  each("sum_atomically", {.reads = {x}, .updates = {t}});
  each("add", {.reads = {t, weights}, .writes = {y}});
  bool changed = false;
  SUBCASE("the constant is changed") { changed = true; }
  SUBCASE("it is not") { changed = false; }
  saw(0, weights, changed ? 8 : 7);
  saw(1, t, 4);
  saw(2, y, 12);
  const Divergence found = locate(12);
  CHECK(found.operation->number == (changed ? 1 : 0));
  CHECK(found.cause == (changed ? Cause::kChangedConstant : Cause::kAtomicOrder));
}

TEST_CASE_FIXTURE(Observed, "a buffer that other work changed proves nothing, and the report says so") {
  scale(x, t, 2);
  each("accumulate", {.reads = {x}, .updates = {t}});
  scale(t, y, 2);
  saw(1, t, 2);
  saw(1, t, 9, true);
  saw(2, t, 10);
  saw(3, y, 20);
  const Divergence found = locate(20);
  CHECK(found.operation->number == 2);
  CHECK(found.unchecked == 1);
}

TEST_CASE_FIXTURE(Observed, "a constant that the last call found otherwise is an undeclared input") {
  const BufferId command = constant("command", all(7));
  each("add", {.reads = {x, command}, .writes = {y}});
  saw(0, command, 4);
  saw(1, y, 5);
  Program twice = program(5);
  Region& step = twice.regions.front();
  step.cases.push_back(Case{2, step.cases.front().values});
  const std::vector<BufferObservation> first = std::exchange(seen, {});
  saw(0, command, 7);
  step.observations = encode_observations({1, {first, seen}});
  const Divergence found = located_proof(twice).divergence.value();
  CHECK(found.cause == Cause::kUndeclaredInput);
  CHECK(found.culprit->description == "buffer 3 'command' (16 B)");
}

TEST_CASE_FIXTURE(Observed, "a guard that fails is followed back to what it watches") {
  scale(x, t, 2);
  guard(t, all(3));
  scale(t, y, 2);
  saw(1, t, 3);
  saw(3, y, 6);
  CHECK(locate(6).operation->number == 0);
}

TEST_CASE_FIXTURE(Observed, "a program without observations fails as it is") {
  scale(x, y, 2);
  Program plain = program(5);
  plain.regions.front().observations = {};
  const CaseResult result = validate(plain).cases.front();
  CHECK(result.outcome == Outcome::kFailed);
  CHECK(!result.divergence);
}

TEST_CASE_FIXTURE(Observed, "the proof names a launch that takes its process with it") {
  scale(x, y, 2);
  each("gather", {.reads = {scratch("null pointers", 32)}, .writes = {t}});
  const auto handler = std::signal(SIGSEGV, SIG_DFL);  // the child would report the crash as a failed test
  const RegionProof proof = located_proof(program(2));
  std::signal(SIGSEGV, handler);
  CHECK(describe(proof.divergence.value()).front() == "the fault is in launch 1 (gather)");
}

}  // namespace
}  // namespace leapp
