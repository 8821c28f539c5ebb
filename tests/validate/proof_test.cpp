#include "validate/proof.h"

#include <csignal>

#include "stand_in/fixture.h"
#include "support/problem.h"

namespace leapp {
namespace {

using enum ProofOutcome;

/// A program of one launch, on ones, for which eager gave `y`.
Program one_launch(const std::string& symbol, const Floats& y) {
  KernelBuilder builder;
  builder.each(symbol, {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  builder.add_case({{"x", {.before = blob_of(Floats(4, 1))}}, {"y", {.after = blob_of(y)}}});
  return builder.build();
}

void check_proof(const Program& program, ProofOutcome outcome, const std::string& words,
                 const ProofOptions& options = {}) {
  RegionProof proof = prove(program, options).back();
  locate_failure(program, program.regions.ids().back(), options, proof);
  INFO(proof.detail);
  CHECK(proof.outcome == outcome);
  CHECK(proof.detail.find(words) != std::string::npos);
}

TEST_CASE("each region is proved alone, outside this process, and the first wrong call is named") {
  Program program = running_total().build();
  Region wrong = program.regions.front();
  wrong.name = "wrong";
  for (const size_t index : {1, 2})
    wrong.cases[index].values.back().after = blob_of(Floats{206, 0.5, 206, 0});
  program.regions.add(wrong);
  const uint64_t driver_calls = stand_in_call_count(nullptr);
  const auto proofs = prove(program);
  CHECK(stand_in_call_count(nullptr) == driver_calls);
  CHECK(proofs.front().outcome == kExact);
  CHECK(proofs.back().outcome == kDiffers);
  CHECK(proofs.back().detail == "in call 2, 'y'[1] is 206 where eager gave 0.5 (2 of 4 elements differ)");
}

TEST_CASE("a loop that never ends fails the proof") {
  check_proof(shrinking_loop(0.5).build(), kExact, "");
  check_proof(shrinking_loop(1).build(), kFailed, "a loop had not ended after 1 s", {.loop_limit_s = 1});
}

TEST_CASE("atomic additions excuse no port that does not follow from them") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  builder.each("sum_atomically", {.reads = {x}, .writes = {builder.output("sum")}});
  builder.scale(x, builder.output("y"), 2);
  builder.add_case({{"x", {.before = blob_of(Floats(4, 1))}},
                    {"sum", {.after = blob_of(Floats{4, 0, 0, 0})}},
                    {"y", {.after = blob_of(Floats(4, 2.0001))}}});
  Program program = builder.build();
  program.kernels.front().effects = {.unknown_because = "", .adds_floats_atomically = true};
  check_proof(program, kDiffers, "the same in every replay");
}

TEST_CASE("a small steady error is not tolerated") {
  check_proof(one_launch("apply_gain", {2, 2, 2.0001, 2}), kDiffers, "the same in every replay");
}

TEST_CASE("a small error is tolerated where replay varies, and a large one is not") {
  check_proof(one_launch("add_jitter", Floats(4, 1)), kTolerated, "varies from run to run");
  check_proof(one_launch("add_jitter", Floats(4, 1.5)), kDiffers, "eager gave 1.5");
}

TEST_CASE("a small error is tolerated where floats are added atomically, and a large one is not") {
  for (const float sum : {4.0001F, 5.0F}) {
    Program program = one_launch("sum_atomically", {sum, 0, 0, 0});
    program.kernels.front().effects = {.unknown_because = "", .adds_floats_atomically = true};
    check_proof(program, sum < 5 ? kTolerated : kDiffers,
                sum < 5 ? "'sum_atomically' adds floats" : "eager gave 5");
  }
}

TEST_CASE("a fault, a crash, a hang and code that does not load are results") {
  {
    const Switch fault{"LEAPP_STAND_IN_FAIL_LAUNCH", "3"};
    check_proof(running_total().build(), kFailed, "in call 2, a kernel faulted");
  }
  check_proof(one_launch("absent", Floats(4)), kFailed, "'absent' is not in its module");

  KernelBuilder crashes = running_total();
  crashes.each("gather",
               {.reads = {crashes.scratch("null pointers", 32)}, .writes = {crashes.scratch("out")}});
  const auto handler = std::signal(SIGSEGV, SIG_DFL);  // the child would report the crash as a failed test
  check_proof(crashes.build(), kFailed, "the process that replayed it");
  std::signal(SIGSEGV, handler);

  KernelBuilder hangs = running_total();
  hangs.launch("wait_for", {.reads = {hangs.scratch("flag")}});
  check_proof(hangs.build(), kFailed, "time limit", {.time_limit = std::chrono::milliseconds{200}});
}

TEST_CASE("a missing GPU is an error, not a failed proof") {
  const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
  check_fails(ExitCode::kNoGpu, "usable GPU", [] { prove(running_total().build()); });
}

}  // namespace
}  // namespace leapp
