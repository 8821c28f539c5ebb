// Calls with too many operations for one graph.

#include <numeric>

#include "runtime/harness.h"
#include "runtime/repeat_finder.h"
#include "support/problem.h"
#include "support/scoped_variable.h"

namespace leapp {
namespace {

using Stretches = std::vector<Stretch>;

constexpr RepeatFinder::Limits kLimits{.shortest = 2, .usual = 4, .total = 8};

RepeatFinder finder_of(std::string_view letters) { return {{letters.begin(), letters.end()}, kLimits}; }

TEST_CASE("a short period is taken several times over, and the odd ends belong to no pattern") {
  CHECK(finder_of("abcabcabcabcab").divide(0, 14) == Stretches{{0, 6, 0}, {6, 12, 0}, {12, 14}});
  CHECK(finder_of("aaaaaaaaa").divide(0, 9) == Stretches{{0, 4, 0}, {4, 8, 0}, {8, 9}});
  CHECK(finder_of("abcdefghij").divide(0, 10) == Stretches{{0, 10}});
}

TEST_CASE("a pattern is found again behind other symbols, and in later ranges") {
  RepeatFinder finder = finder_of("ababababxyabab|abab");
  CHECK(finder.divide(0, 14) == Stretches{{0, 4, 0}, {4, 8, 0}, {8, 10}, {10, 14, 0}});
  CHECK(finder.divide(15, 19) == Stretches{{15, 19, 0}});
}

TEST_CASE("a pattern ends with its range") {
  RepeatFinder finder = finder_of("abc|abc|ab");
  CHECK(finder.divide(0, 3) == Stretches{{0, 3, 0}});
  CHECK(finder.divide(4, 7) == Stretches{{4, 7, 0}});
  CHECK(finder.divide(8, 10) == Stretches{{8, 10}});
}

TEST_CASE("patterns stay within their total length") {
  CHECK(finder_of("aaaaaaaabbbbbbbbcccccccc").divide(0, 24) ==
        Stretches{{0, 4, 0}, {4, 8, 0}, {8, 12, 1}, {12, 16, 1}, {16, 24}});
  CHECK(finder_of("abcdefghijabcdefghij").divide(0, 20) ==
        Stretches{{0, 8, 0}, {8, 10}, {10, 18, 0}, {18, 20}});
}

TEST_CASE("a repeat is found behind a long beginning that has none") {
  std::vector<uint32_t> symbols(200);
  std::iota(symbols.begin(), symbols.begin() + 100, 1);
  const Stretches stretches = RepeatFinder{symbols, kLimits}.divide(0, symbols.size());
  CHECK(stretches.front() == Stretch{0, 128});
  CHECK(stretches.back() == Stretch{196, 200, 0});
}

TEST_CASE(
    "a call with more operations than the limit gets no graph, and still follows the caller's pointers") {
  KernelBuilder builder;
  const BufferId doubled = builder.scratch("doubled");
  builder.scale(builder.input("x"), doubled, 2);
  builder.scale(doubled, builder.output("y"), 3);
  for (const std::string limit : {"1", "2"}) {
    const ScopedVariable variable{"LEAPP_MOST_GRAPH_NODES", limit.c_str()};
    Session session{load_model(builder.build())};
    const CurrentContext current{session.model().context()};
    const uint64_t before = stand_in_call_count("cuGraphLaunch");
    Memory one{Place::kDevice, 1};
    Memory other{Place::kDevice};
    run(session, one, other, session.stream());
    const Stream second = make_stream();
    run(session, other, one, second.get());
    session.wait();
    CHECK(one.get() == Floats(kCount, 36));
    CHECK(stand_in_call_count("cuGraphLaunch") - before == (limit == "1" ? 0 : 2));
  }
  const ScopedVariable variable{"LEAPP_MOST_GRAPH_NODES", "many"};
  Session session{load_model(builder.build())};
  check_fails(ExitCode::kBadInput, "'many' is not a whole number", [&] { call(session, {Floats(kCount)}); });
}

TEST_CASE("the trips of an unrolled loop share a graph, and each has its own arguments") {
  constexpr int kTrips = 1500;
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId part = builder.scratch("part");
  const BufferId y = builder.output("y");
  builder.scale(x, y, 0);
  for (int trip = 1; trip <= kTrips; ++trip) {
    builder.scale(x, part, static_cast<float>(trip));
    builder.each("accumulate", {.reads = {part}, .updates = {y}});
  }
  const ScopedVariable variable{"LEAPP_MOST_GRAPH_NODES", "0"};
  for (const bool refuses_updates : {false, true}) {
    std::optional<Switch> refusal;
    if (refuses_updates) refusal.emplace("LEAPP_STAND_IN_NO_UPDATES");
    Session session{load_model(builder.build()), {.busy_inputs_in_place = true}};
    const CurrentContext current{session.model().context()};
    const uint64_t nodes = stand_in_call_count("cuGraphAddKernelNode_v2");
    const uint64_t launches = stand_in_call_count("cuGraphLaunch");
    std::array<Memory, 3> inputs{Memory{Place::kDevice, 1}, Memory{Place::kDevice, 2},
                                 Memory{Place::kDevice, 3}};
    std::array<Memory, 3> outputs{Memory{Place::kDevice}, Memory{Place::kDevice}, Memory{Place::kDevice}};
    for (size_t index = 0; index < inputs.size(); ++index)
      run(session, inputs.at(index), outputs.at(index), session.stream());
    session.wait();
    for (size_t index = 0; index < inputs.size(); ++index)
      CHECK(outputs.at(index).get() == Floats(kCount, inputs.at(index).get()[0] * kTrips * (kTrips + 1) / 2));
    CHECK(stand_in_call_count("cuGraphAddKernelNode_v2") - nodes == 512);
    CHECK(stand_in_call_count("cuGraphLaunch") - launches == (refuses_updates ? 0 : 15));
  }
}

}  // namespace
}  // namespace leapp
