// Guards as a trace has them, and as export lowers them.

#include "code/nvrtc.h"
#include "passes/lower_guards.h"
#include "runtime/call_plan.h"
#include "runtime/harness.h"
#include "support/compile_once.h"
#include "support/problem.h"

namespace leapp {
namespace {

const Floats kHolds{1, 2, 3, 4};
const Floats kStrays{2, 2, 3, 4};

/// Runs `test` on a session of each form of the program, with and without overlap.
template <typename Test>
void for_each_form(const KernelBuilder& builder, Test test) {
  for (const bool lowered : {false, true}) {
    for (const bool serial : {false, true}) {
      CAPTURE(lowered);
      CAPTURE(serial);
      const auto model = load_model(lowered ? lower_guards(builder.build(), compile_once) : builder.build());
      const CurrentContext current{model->context()};
      Session session{model, serial ? kInOrder : Schedule{}};
      test(session, model->program());
    }
  }
}

void check_guard_fails(Session& session, const std::vector<Floats>& inputs, const std::string& words) {
  check_fails(ExitCode::kDiffers, words, [&] { call(session, inputs); });
}

TEST_CASE("a failed guard runs nothing after it, writes no output and leaves the state") {
  const uint64_t objects = stand_in_live_objects();
  for_each_form(guarded_total(), [](Session& session, const Program&) {
    CHECK(call(session, {kHolds})[0] == Floats{202, 204, 206, 208});
    const DriverLog log;
    Memory x{Place::kDevice, 2};
    Memory y{Place::kDevice, -1};
    check_fails(ExitCode::kDiffers,
                "guard 1 (a download at test.py:7) found the bytes 00 00 00 40 at offset 0, where the traced "
                "calls had 00 00 80 3f",
                [&] { run(session, x, y, session.stream()); });
    session.wait();
    CHECK(std::ranges::count(log.lines(), "launch scale") == 0);
    CHECK(y.get() == Floats(4, -1));
    CHECK(state_of(session) == Floats{101, 102, 103, 104});
    CHECK(call(session, {kHolds})[0] == Floats{204, 208, 212, 216});
  });
  CHECK(stand_in_live_objects() == objects);
}

TEST_CASE("a later guard undoes earlier regions, persistent buffers and module variables too") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId sum = builder.persistent("sum", blob_of(Floats(4, 0)));
  const BufferId counter = builder.variable("counter", BufferKind::kPersistent, {});
  builder.guard(x, blob_of(Floats{1}));
  builder.each("accumulate", {.reads = {x}, .updates = {sum}});
  builder.each("count_calls", {.reads = {sum}, .writes = {builder.output("y")}});
  builder.region().call.operations.back().reads.push_back(counter);
  std::vector<BufferId>& writes = builder.region().call.operations.back().writes;
  writes.insert(writes.begin(), counter);
  builder.add_region("second");
  const BufferId flag = builder.input("flag");
  builder.guard(flag, blob_of(Floats{1}));
  builder.copy(flag, builder.output("z"));
  for_each_form(builder, [](Session& session, const Program&) {
    check_guard_fails(session, {kHolds, kStrays}, "guard 0 (a download at test.py:7, in 'second')");
    CHECK(call(session, {kHolds, kHolds})[0] == Floats{3, 5, 7, 9});
  });
}

TEST_CASE("state that a copy replaces before a guard is restored") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  builder.copy(x, builder.state("last", floats(4), blob_of(Floats(4, 7))));
  builder.guard(x, blob_of(Floats{1}));
  for_each_form(builder, [](Session& session, const Program&) {
    check_guard_fails(session, {kStrays}, "guard 1");
    CHECK(state_of(session) == Floats(4, 7));
  });
}

TEST_CASE("ports move from call to call without a new graph") {
  for_each_form(guarded_total(), [](Session& session, const Program&) {
    std::array inputs{Memory{Place::kDevice, 1}, Memory{Place::kDevice, 1}};
    std::array outputs{Memory{Place::kDevice}, Memory{Place::kDevice}};
    inputs[1].data()[3] = 5;
    const uint64_t graphs = stand_in_call_count("cuGraphInstantiateWithFlags");
    for (size_t i = 0; i < 2; ++i) run(session, inputs[i], outputs[i], session.stream());
    session.wait();
    CHECK(outputs[0].get() == Floats(4, 202));
    CHECK(outputs[1].get() == Floats{204, 204, 204, 212});
    CHECK(stand_in_call_count("cuGraphInstantiateWithFlags") == graphs + 2);
  });
}

TEST_CASE("adjacent guards share a cut, and the first that fails is named") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  builder.guard(x, blob_of(Floats{1}));
  builder.guard(x, blob_of(Floats{1, 2}));
  builder.copy(x, builder.output("y"));
  for_each_form(builder, [](Session& session, const Program& program) {
    CHECK(find_cuts(program, plan_call(program, {})).size() == 1);
    check_guard_fails(session, {kStrays}, "guard 0");
    check_guard_fails(session, {{1, 0, 0, 0}}, "guard 1");
    CHECK(call(session, {kHolds})[0] == kHolds);
  });
}

TEST_CASE("a large guard with a backward stride names the first word that differs") {
  constexpr int64_t kWatched = 70'001;  // more words than the kernel has threads, and half of one more
  KernelBuilder builder;
  const BufferId x = builder.input("x", floats(2 * kWatched));
  const Pattern every_other{4, {{kWatched, -8, 4}}};
  builder.add(
      make_operation(Guard{{x, 8 * (kWatched - 1)}, every_other, blob_of(Floats(kWatched, 1)), "rows"}));
  for_each_form(builder, [](Session& session, const Program&) {
    Floats values(2 * kWatched, 1);
    values[1] = 9;
    call(session, {values});
    values[0] = 0;
    check_guard_fails(session, {values}, "the bytes 00 00 00 00 at offset 280000,");
    values[2 * (kWatched - 1 - 1001)] = 2;
    check_guard_fails(session, {values}, "the bytes 00 00 80 3f 00 00 00 40 at offset 4000,");
  });
}

TEST_CASE("a stepwise call stops at a failed guard too") {
  for_each_form(guarded_total(), [](Session& session, const Program& program) {
    const void* input = kStrays.data();
    session.begin_call({&input, 1}, session.stream());
    check_fails(ExitCode::kDiffers, "guard 1", [&] {
      for (const OperationId id : program.regions.front().call.operations.ids())
        session.issue(id, session.stream());
    });
    CHECK(state_of(session) == Floats(4, 100));
  });
}

TEST_CASE("a kernel that does not compile gives NVRTC's log") {
  check_fails(ExitCode::kNoGpu, "\"missing\" is undefined",
              [] { Nvrtc{LEAPP_NVRTC_LIBRARY}.compile("__global__ void k() { missing(); }", 90); });
}

}  // namespace
}  // namespace leapp
