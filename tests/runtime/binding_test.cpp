// How a call meets the caller's memory, streams and context.

#include <thread>

#include "runtime/harness.h"
#include "support/problem.h"

namespace leapp {
namespace {

constexpr std::array kPlaces{Place::kPageable, Place::kPinned, Place::kDevice};

/// A session of running_total, with the context current so that a test can allocate.
struct Running {
  std::shared_ptr<const Model> model = load_model(running_total().build());
  CurrentContext current{model->context()};
  Session session{model};
};

TEST_CASE_FIXTURE(Running, "each port may be in any kind of memory, and move from call to call") {
  float total = 100;
  for (const Place from : kPlaces) {
    for (const Place to : kPlaces) {
      Memory x{from, total};
      Memory y{to};
      run(session, x, y, nullptr);
      if (to != Place::kPageable) session.wait();
      total *= 2;
      CHECK(y.get() == Floats(4, 2 * total));
    }
  }
}

TEST_CASE_FIXTURE(Running, "a pageable input may be overwritten as soon as the call returns") {
  Memory x{Place::kPageable};
  Memory y{Place::kDevice};
  for (const float value : {1.0F, 20.0F, 300.0F}) {
    x.set(value);
    run(session, x, y, session.stream());
  }
  x.set(-1);
  CHECK(state_of(session) == Floats(4, 421));
}

TEST_CASE_FIXTURE(Running, "a pinned input is read in stream order") {
  Memory source{Place::kDevice, 5};
  Memory x{Place::kPinned, -1};
  Memory y{Place::kPageable};
  REQUIRE(driver().cuMemcpyDtoHAsync(x.data(), address_of(source.data()), 16, session.stream()) ==
          CUDA_SUCCESS);
  run(session, x, y, session.stream());
  CHECK(y.get() == Floats(4, 210));
}

TEST_CASE_FIXTURE(Running, "work keeps its order across streams, even ones that are then destroyed") {
  Memory start{Place::kDevice, 1000};
  Memory on_device{Place::kDevice, 1};
  Memory pinned{Place::kPinned, 10};
  Memory y{Place::kDevice};
  run(session, on_device, y, make_stream().get());
  session.reset(make_stream().get());
  session.set_state(0, std::as_bytes(std::span{start.data(), kCount}), make_stream().get());
  for (Memory* x : {&on_device, &on_device, &pinned, &on_device}) run(session, *x, y, make_stream().get());
  CHECK(state_of(session) == Floats(4, 1013));
  CHECK(y.get() == Floats(4, 2026));
}

TEST_CASE_FIXTURE(Running,
                  "a steady call allocates nothing, and updates only the nodes whose memory changed") {
  Memory first{Place::kDevice, 1};
  Memory second{Place::kDevice, 2};
  Memory y{Place::kDevice};
  run(session, first, y, nullptr);
  const auto driver_calls = [&](Memory& x) {
    const uint64_t before = stand_in_call_count(nullptr);
    run(session, x, y, nullptr);
    return stand_in_call_count(nullptr) - before;
  };
  // The context, the stream's state, a query for each port, the launch and an event.
  CHECK(driver_calls(first) == 6);
  CHECK(driver_calls(second) == 7);
  CHECK(state_of(session) == Floats(4, 104));
}

TEST_CASE_FIXTURE(Running, "the graph is rebuilt when the driver refuses an update") {
  const Switch no_updates{"LEAPP_STAND_IN_NO_UPDATES"};
  Memory first{Place::kDevice, 1};
  Memory second{Place::kDevice, 20};
  Memory y{Place::kDevice};
  run(session, first, y, make_stream().get());
  run(session, second, y, make_stream().get());
  CHECK(state_of(session) == Floats(4, 121));
}

TEST_CASE_FIXTURE(Running, "a refused call says why and leaves the state as it was") {
  Memory x{Place::kDevice, 1};
  Memory y{Place::kDevice};
  run(session, x, y, nullptr);
  const std::vector<void*> outputs{y.data()};
  const auto refused = [&](const std::string& words, const std::vector<const void*>& inputs) {
    check_fails(ExitCode::kBadInput, words, [&] { session.run(inputs, outputs, nullptr); });
  };
  refused("it has 1 input, but 2 pointers were given", {x.data(), x.data()});
  refused("the pointer for input 'x' is null", {nullptr});
  refused("input 'x' is too near the end of its allocation", {x.data() + 1});
  check_fails(ExitCode::kBadInput, "float32[4] of 16 bytes, but the memory given has 3",
              [&] { session.set_state(0, Bytes(3), nullptr); });
  check_fails(ExitCode::kBadInput, "has 1 state port", [&] { session.set_state(1, Bytes(16), nullptr); });
  run(session, x, y, nullptr);
  CHECK(state_of(session) == Floats(4, 102));
}

TEST_CASE("an output may overwrite an input that it does not depend on") {
  KernelBuilder builder;
  builder.each("accumulate", {.reads = {builder.input("x")}, .updates = {builder.state("total")}});
  builder.fill(builder.output("y"));
  const auto model = load_model(builder.build());
  const CurrentContext current{model->context()};
  Session session{model};
  Memory both{Place::kDevice, 7};
  run(session, both, both, nullptr);
  CHECK(state_of(session) == Floats(4, 7));
  CHECK(both.get() == Floats(4, 0));
}

TEST_CASE("empty and pruned ports keep their places and need no memory") {
  KernelBuilder builder;
  builder.copy(builder.input("none", floats(0)), builder.output("nothing", floats(0)));
  builder.region().ports.add({.name = "gone", .type = floats(4), .pruned = true});
  builder.alias_output("same", builder.input("x"));
  Session session{load_model(builder.build())};
  const Floats x{1, 2, 3, 4};
  Floats same(4);
  session.run(std::vector<const void*>{nullptr, nullptr, x.data()}, std::vector<void*>{nullptr, same.data()},
              nullptr);
  CHECK(same == x);
}

TEST_CASE("sessions run at once on threads with no context, and leave none current and nothing allocated") {
  const uint64_t objects = stand_in_live_objects();
  std::array<Floats, 4> totals;
  std::array<CUcontext, 4> contexts{};
  {
    const auto model = load_model(running_total().build());
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (size_t i = 0; i < totals.size(); ++i) {
      threads.emplace_back([&, i] {
        Session session{model};
        for (int step = 0; step < 50; ++step) call(session, {Floats(4, static_cast<float>(i))});
        totals[i] = state_of(session);
        driver().cuCtxGetCurrent(&contexts[i]);
      });
    }
  }
  CHECK(totals == std::array{Floats(4, 100), Floats(4, 150), Floats(4, 200), Floats(4, 250)});
  CHECK(contexts == std::array<CUcontext, 4>{});
  CHECK(stand_in_live_objects() == objects);
}

}  // namespace
}  // namespace leapp
