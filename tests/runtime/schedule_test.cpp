#include "runtime/schedule.h"

#include <random>

#include "runtime/harness.h"

namespace leapp {
namespace {

using Steps = std::vector<CallStep>;
constexpr size_t kSteps = 40;

size_t name_of(const CallStep& step) { return index_of(std::get<OperationId>(step.task)); }

Steps random_steps(std::mt19937& random) {
  Steps steps;
  for (size_t position = 0; position < kSteps; ++position) {
    CallStep& step = steps.emplace_back(CallStep{static_cast<OperationId>(position)});
    for (size_t earlier = 0; earlier < position; ++earlier) {
      if (random() % position == 0) step.after.push_back(earlier);
    }
  }
  return steps;
}

/// For each step's name, the names of all that precede it, as bits.
std::vector<uint64_t> ancestors_of(const Steps& steps) {
  std::vector<uint64_t> ancestors(steps.size());
  for (const CallStep& step : steps) {
    for (const size_t earlier : step.after) {
      REQUIRE(&steps[earlier] < &step);
      ancestors[name_of(step)] |= ancestors[name_of(steps[earlier])] | uint64_t{1} << name_of(steps[earlier]);
    }
  }
  return ancestors;
}

TEST_CASE("every schedule keeps every dependency, and starts a step early only during one of them") {
  std::mt19937 random{1};
  const auto later_is_even = [](const CallStep&, const CallStep& later) { return name_of(later) % 2 == 0; };
  for (uint32_t round = 0; round < 90; ++round) {
    const Steps given = random_steps(random);
    const Schedule schedule{.in_order = round % 10 == 0, .lanes = round % 9, .priorities = round % 2 == 0};
    const Steps arranged = arrange(given, schedule, later_is_even);
    const std::vector<uint64_t> needed = ancestors_of(given);
    const std::vector<uint64_t> kept = ancestors_of(arranged);
    std::set<size_t> continued;
    for (const CallStep& step : arranged) {
      const size_t name = name_of(step);
      CHECK((kept[name] & needed[name]) == needed[name]);
      if (!schedule.in_order && schedule.lanes == 0) CHECK(kept[name] == needed[name]);
      if (!step.starts_during) continue;
      CHECK((name % 2 == 0 && std::ranges::count(step.after, *step.starts_during) == 1));
      CHECK(continued.insert(*step.starts_during).second);
    }
  }
}

TEST_CASE("the longest path goes first, and is the urgent one") {
  const auto step = [](uint32_t name, std::vector<size_t> after) {
    return CallStep{OperationId{name}, std::move(after)};
  };
  const Steps arranged = arrange({step(0, {}), step(1, {}), step(2, {1}), step(3, {0, 2})},
                                 {.lanes = Schedule::kAnyLanes, .priorities = true},
                                 [](const CallStep&, const CallStep&) { return true; });
  CHECK(name_of(arranged[0]) == 1);
  for (const CallStep& each : arranged) CHECK(each.urgent == (name_of(each) != 0));
  CHECK(name_of(arranged[arranged[3].starts_during.value_or(3)]) == 2);
}

/// How many launches of a chain of three start early.
uint64_t early_starts(const std::function<void(Program&)>& change, const Schedule& schedule = {}) {
  KernelBuilder builder;
  const BufferId total = builder.persistent("total", blob_of(Floats(4, 1)));
  for (int launch = 0; launch < 3; ++launch)
    builder.each("accumulate", {.reads = {total}, .updates = {total}});
  Program program = builder.build();
  change(program);
  Session session{load_model(program)};
  session.set_schedule(schedule);
  const uint64_t before = stand_in_early_edges();
  call(session);
  return stand_in_early_edges() - before;
}

TEST_CASE("a launch starts early only if its kernel waits first, or its vendor asked for that") {
  const auto waits = [](Program& program) { program.kernels.front().waits_first = true; };
  const auto asked = [](Program& program) {
    for (Operation& each : program.regions.front().call.operations)
      std::get<Launch>(each.action).shape.programmatic = true;
  };
  const auto vendor_asked = [&](Program& program) {
    asked(program);
    program.modules.front().vendor = true;
  };
  CHECK(early_starts(waits) == 2);
  CHECK(early_starts(waits, kInOrder) == 0);
  CHECK(early_starts(asked) == 0);
  CHECK(early_starts(vendor_asked) == 2);
  CHECK(early_starts([&](Program& program) {
          vendor_asked(program);
          program.regions.front().call.operations.back().origin.eager = {3};  // another launch came between
        }) == 1);
  CHECK(early_starts([&](Program& program) {
          waits(program);
          program.kernels.front().effects.polls = true;
        }) == 0);
}

TEST_CASE("a vendor's launch waits for the end of a kernel that export changed to release it at once") {
  const auto early_edges = [](bool changed) {
    return early_starts([&](Program& program) {
      Module vendor = program.modules.front();
      vendor.vendor = true;
      Kernel kernel = program.kernels.front();
      kernel.module = program.modules.add(vendor);
      program.kernels.front().waits_first = changed;
      auto& last = std::get<Launch>(program.regions.front().call.operations.back().action);
      last.kernel = program.kernels.add(kernel);
      last.shape.programmatic = true;
    });
  };
  CHECK(early_edges(false) == 1);  // the vendor's launch
  CHECK(early_edges(true) == 1);   // the second launch, but not the vendor's
}

TEST_CASE("a region's first launch may not start during another region's last") {
  const auto all_asked = [](Program& program) {
    for (Operation& each : program.regions.front().call.operations)
      std::get<Launch>(each.action).shape.programmatic = true;
    program.modules.front().vendor = true;
  };
  // The first region keeps launch 0 and the second launches 1 and 2, so the numbers alone look adjacent.
  const auto in_two_regions = [&](Program& program) {
    all_asked(program);
    Region second = program.regions.front();
    second.name = "second";
    second.call.operations.erase(second.call.operations.begin());
    RegionEditor{program, second, "test"}.finish();
    program.regions.front().call.operations.resize(1);
    program.regions.add(std::move(second));
  };
  CHECK(early_starts(all_asked, {.in_order = true}) == 2);
  CHECK(early_starts(in_two_regions, {.in_order = true}) == 1);
}

TEST_CASE("a launch does not start early if it reads a variable that changes, or takes over planned memory") {
  const auto early_edges = [](const Program& program) {
    Session session{load_model(program)};
    const uint64_t before = stand_in_early_edges();
    call(session);
    return stand_in_early_edges() - before;
  };
  KernelBuilder variable;
  const BufferId gain = variable.variable("gain", BufferKind::kPersistent, {});
  variable.fill(gain);
  const BufferId values = variable.persistent("values", blob_of(Floats(4, 1)));
  const OperationId reader =
      variable.each("apply_gain", {.reads = {values}, .writes = {variable.scratch("y")}});
  variable.region().call.operations[reader].reads = {gain, values};
  Program program = variable.build();
  program.kernels.front().waits_first = true;
  CHECK(early_edges(program) == 0);

  KernelBuilder pair;
  const std::array chain{pair.scratch("a"), pair.scratch("b"), pair.scratch("c")};
  pair.scale(chain[0], chain[1], 2);
  const OperationId second = pair.scale(chain[1], chain[2], 2);
  std::get<Launch>(pair.region().call.operations[second].action).shape.programmatic = true;
  program = pair.build();
  program.modules.front().vendor = true;
  CHECK(early_edges(program) == 1);
  for (const BufferId id : {chain[0], chain[2]}) program.regions.front().buffers[id].offset_bytes = 0;
  CHECK(early_edges(program) == 0);
}

TEST_CASE("tuning tries several graphs, and leaves the session as new") {
  const auto model = load_model(running_total().build());
  const CurrentContext current{model->context()};
  Session session{model};
  Memory x{Place::kDevice, 1};
  Memory y{Place::kDevice};
  const uint64_t graphs = stand_in_call_count("cuGraphInstantiateWithFlags");
  const Schedule chosen =
      tune(session, std::vector<const void*>{x.data()}, std::vector<void*>{y.data()}, nullptr);
  CHECK(stand_in_call_count("cuGraphInstantiateWithFlags") > graphs + 5);
  CHECK(session.schedule() == chosen);
  CHECK(call(session, {Floats(4, 3)})[0] == Floats(4, 206));
}

TEST_CASE("tuning never feeds a result back through an output that overlaps an input") {
  const auto model = load_model(running_total().build());
  const CurrentContext current{model->context()};
  Session session{model};
  for (const Place place : {Place::kDevice, Place::kPageable}) {
    Memory both{place, 1};
    tune(session, std::vector<const void*>{both.data()}, std::vector<void*>{both.data()}, nullptr);
    CHECK(both.get() == Floats(4, 1));
  }
}

}  // namespace
}  // namespace leapp
