#include "profile/profile.h"

#include <numeric>

#include "stand_in/fixture.h"
#include "support/problem.h"

namespace leapp {
namespace {

using Lines = std::vector<std::string>;

const std::string kStart = "cuProfilerStart";
const std::string kStop = "cuProfilerStop";
const std::string kFirst = "launch accumulate";
const std::string kSecond = "launch scale";

Profile profile_of(const Program& program, const ProfileOptions& options) {
  Profile result;
  profile(program, options, [&](const Profile& finished) { result = finished; });
  return result;
}

TEST_CASE("only timed calls lie in the profiler's range, and the report comes before its end") {
  const DriverLog log;
  Lines at_report;
  profile(running_total().build(), {.warmup = 1, .iterations = 2},
          [&](const Profile&) { at_report = log.lines(); });
  CHECK(at_report == Lines{kFirst, kSecond, kStart, kFirst, kSecond, kFirst, kSecond});
  at_report.push_back(kStop);
  CHECK(log.lines() == at_report);
}

TEST_CASE("a guard that repetition fails restarts the state, and one that always fails is an error") {
  KernelBuilder builder = running_total();
  const BufferId total = builder.region().ports[PortId{1}].buffer;
  builder.guard(total, blob_of(Floats{101}));
  CHECK(profile_of(builder.build(), {.warmup = 1, .iterations = 3, .per_launch = true}).operations.size() ==
        3);
  builder.guard(total, blob_of(Floats{0}));
  check_fails(ExitCode::kDiffers, "guard 3", [&] { profile_of(builder.build(), {}); });
}

TEST_CASE("the graph is built once, at load, and everything is freed") {
  const uint64_t objects = stand_in_live_objects();
  const uint64_t graphs = stand_in_call_count("cuGraphInstantiateWithFlags");
  const Profile result = profile_of(running_total().build(), {.warmup = 0, .iterations = 5});
  CHECK(stand_in_call_count("cuGraphInstantiateWithFlags") == graphs + 1);
  CHECK(stand_in_live_objects() == objects);
  CHECK(result.device.architecture == 90);
  CHECK(result.operation_count == 2);
  CHECK(result.operations.empty());
  CHECK(result.memory.current >= 3 * kBufferAlignment);
  CHECK(result.memory.peak == result.memory.current);
}

TEST_CASE("per-launch passes follow the timed calls, and name each operation") {
  KernelBuilder builder = running_total();
  builder.region().call.operations.back().label = "doubling";
  const DriverLog log;
  const Profile result = profile_of(builder.build(), {.warmup = 0, .iterations = 1, .per_launch = true});
  CHECK(log.lines() == Lines{kStart, kFirst, kSecond, kFirst, kSecond, kStop});
  CHECK(result.per_launch_passes == 1);
  REQUIRE(result.operations.size() == 2);
  CHECK(result.operations[1].description == "launch 1 (scale)");
  CHECK(result.operations[1].label == "doubling");
}

TEST_CASE("a serial profile runs independent launches in their order") {
  KernelBuilder builder;
  builder.each("accumulate", {.reads = {builder.input("x")}, .updates = {builder.output("y")}});
  builder.scale(builder.scratch("a"), builder.scratch("b"), 2);
  const DriverLog log;
  CHECK(!profile_of(builder.build(), {.warmup = 0, .iterations = 1, .serial = true}).inputs_from_case);
  CHECK(log.lines() == Lines{kStart, kFirst, kSecond, kStop});
}

TEST_CASE("inputs come from the first case") {
  KernelBuilder builder;
  // It would never end on zeros.
  builder.launch("wait_for", {.reads = {builder.input("flag", floats(1))}});
  builder.add_case({{"flag", {.before = blob_of(Floats{1})}}});
  CHECK(profile_of(builder.build(), {.iterations = 1}).inputs_from_case);
}

TEST_CASE("the profiler is stopped after a fault, and after a report that cannot be written") {
  const DriverLog log;
  {
    const Switch fault{"LEAPP_STAND_IN_FAIL_LAUNCH", "2"};
    check_fails(ExitCode::kDiffers, "faulted", [] { profile_of(running_total().build(), {.warmup = 0}); });
  }
  CHECK(log.lines() == Lines{kStart, kFirst, kStop});
  CHECK_THROWS_AS(profile(running_total().build(), {}, [](const Profile&) { throw std::bad_alloc{}; }),
                  std::bad_alloc);
  CHECK(log.lines().back() == kStop);
}

TEST_CASE("it fails at once without a GPU, or with a count that it cannot keep") {
  const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
  check_fails(ExitCode::kNoGpu, "usable GPU", [] { profile_of(running_total().build(), {}); });
  for (const uint64_t count : {uint64_t{0}, kMaxProfileIterations + 1}) {
    check_fails(ExitCode::kBadInput, "iterations",
                [&] { profile_of(running_total().build(), {.iterations = count}); });
  }
}

TEST_CASE("samples are summarised by their median and nearest rank") {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  const Timing timing = summarise(samples);
  CHECK(timing.min_us == 1);
  CHECK(timing.median_us == 100.5);
  CHECK(timing.p99_us == 198);
  CHECK(timing.max_us == 200);
  CHECK(timing.mean_us == 100.5);
  CHECK(summarise({7}).p99_us == 7);
  CHECK(summarise({9, 1, 2}).median_us == 2);
}

}  // namespace
}  // namespace leapp
