#include "runtime/schedule.h"

#include <random>

#include "base/text.h"
#include "runtime/harness.h"
#include "runtime/prefetch.h"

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

TEST_CASE("only a kernel that waits first starts without a release, and only during one that gives none") {
  const auto unreleased = [](bool last_waits, const Schedule& schedule = {}) {
    const uint64_t before = stand_in_unreleased_edges();
    const auto change = [&](Program& program) {
      program.modules.front().vendor = true;
      Kernel kernel = program.kernels.front();
      kernel.module = program.modules.add(program.modules.front());
      kernel.waits_first = last_waits;
      const KernelId added = program.kernels.add(kernel);
      for (Operation& each : std::span{program.regions.front().call.operations}.subspan(1)) {
        std::get<Launch>(each.action).kernel = added;
        std::get<Launch>(each.action).shape.programmatic = true;
      }
    };
    CHECK(early_starts(change, schedule) == 2);
    return stand_in_unreleased_edges() - before;
  };
  CHECK(unreleased(true) == 1);
  CHECK(unreleased(false) == 0);
  CHECK(unreleased(true, {.unreleased_starts = false}) == 0);
}

TEST_CASE("constants that overflow the cache are fetched a group ahead, and no operation waits for that") {
  constexpr size_t kLayers = 12;
  KernelBuilder builder;
  const BufferId total = builder.persistent("total", blob_of(Floats(4, 0)));
  for (size_t layer = 0; layer < kLayers; ++layer) {
    const BufferId weights = builder.constant(formatted("w{}", layer), blob_of(Floats(4, 1)));
    builder.each("accumulate", {.reads = {weights}, .updates = {total}});
  }
  builder.copy(total, builder.output("y"));
  const Program program = builder.build();
  const Steps plain = plan_call(program, {});
  const auto with_cache = [&](uint64_t cache_bytes) {
    Steps steps = plain;
    add_prefetches(program, cache_bytes, steps);
    return steps;
  };
  CHECK(with_cache(512) == plain);  // they fit
  CHECK(with_cache(32) == plain);   // each is too large
  const Steps steps = with_cache(256);
  REQUIRE(steps.size() == plain.size() + kLayers);
  CHECK(std::ranges::equal(std::span{steps}.first(plain.size()), plain));
  CHECK(std::get<PrefetchStep>(steps.back().task).buffers ==
        std::vector{operation_of(program, steps[kLayers - 1])->reads.back()});
  CHECK((steps.back().after == std::vector{steps.size() - 2, kLayers - 3}));

  setenv("LEAPP_STAND_IN_CACHE", "256", 1);
  const auto model = load_model(program);
  unsetenv("LEAPP_STAND_IN_CACHE");
  const auto nodes = [&](const Schedule& schedule) {
    Session session{model, schedule};
    const uint64_t before = stand_in_call_count("cuGraphAddKernelNode_v2");
    CHECK(call(session)[0] == Floats(4, kLayers));
    return stand_in_call_count("cuGraphAddKernelNode_v2") - before;
  };
  CHECK(nodes({}) == nodes({.prefetch = false}) + kLayers);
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
