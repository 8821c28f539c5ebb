#include "program/check.h"

#include "container/sample_program.h"
#include "support/problem.h"

namespace leapp {
namespace {

constexpr BufferId kObs{0};
constexpr BufferId kState{1};
constexpr BufferId kWeights{2};
constexpr BufferId kNoBuffer{99};

/// A good program, for a test to break.
struct Subject {
  Program program = policy_program();
  Region& region = program.regions.front();
  Operation& operation = region.call.operations.front();
  Launch& launch = std::get<Launch>(operation.action);

  void set_action(const Action& action) {
    const OperationOrigin origin = operation.origin;
    operation = make_operation(action);
    operation.origin = origin;
  }

  void check_refused(const std::string& words) const {
    check_fails(ExitCode::kBadInput, words, [&] { check_program(program); });
  }
};

/// Checks that `change` makes the program one that is refused with these words.
template <typename Change>
void check_breaks(const std::string& words, Change change) {
  Subject subject;
  change(subject);
  subject.check_refused(words);
}

void check_action_refused(const Action& action, const std::string& words) {
  check_breaks(words, [&](Subject& it) { it.set_action(action); });
}

}  // namespace

TEST_CASE("a launch may point outside its buffer, and a copy may run backwards or move nothing") {
  Subject it;
  it.launch.relocations.front().target.offset_bytes = -4;
  CHECK_NOTHROW(check_program(it.program));
  it.set_action(Copy{{kObs, 12}, {kState, 0}, {4, {{4, -4, 4}}}});
  CHECK_NOTHROW(check_program(it.program));
  it.set_action(Copy{{kObs, 16}, {kState, 16}, {}});
  CHECK_NOTHROW(check_program(it.program));
}

TEST_CASE("a buffer that a port has left may remain while nothing uses it") {
  Subject it;
  it.region.buffers.add({.number = 99, .kind = BufferKind::kPort, .size_bytes = 16});
  CHECK_NOTHROW(check_program(it.program));
}

TEST_CASE("a guard stays inside its buffer, and expects as many bytes as it watches") {
  check_action_refused(Guard{{kState, 12}, {8}, noise(8)}, "outside");
  check_action_refused(Guard{{kNoBuffer, 0}, {8}, noise(8)}, "does not exist");
  check_action_refused(Guard{{kState, 0}, {8}, noise(4)}, "not as many");
  check_action_refused(Guard{{kState, 0}, {0}, {}}, "no bytes");
  check_action_refused(Guard{{kState, 0}, {8}, noise(8), "", true}, "verdict");
}

TEST_CASE("loops and branches have a flag inside a buffer, and a limit on their sides and their depth") {
  check_action_refused(While{{{kState, 0}, 3}}, "1, 2, 4 or 8");
  check_action_refused(While{{{kState, 14}, 4}}, "outside");
  check_action_refused(While{{{kState}}, false, TripLimit{{kState, 4}}}, "not aligned");
  check_action_refused(Branch{{{kState}}}, "no side");
  check_action_refused(Branch{{{kState}}, false, std::vector<Block>(3)}, "sides");
  Operation nested = make_operation(Guard{{kState, 0}, {8}, noise(8)});
  for (uint32_t depth = 1; depth <= kMaxNesting + 1; ++depth) {
    nested.number = 100 + depth;
    nested.origin.added_by = "test";
    const While loop{.flag = {{kState}}, .body = {{nested}}};
    check_action_refused(loop, depth <= kMaxNesting ? "needs the host" : "loops and branches around it");
    nested = make_operation(loop);
  }
}

TEST_CASE("copies and fills stay inside their buffers, without overflow") {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  check_action_refused(Copy{{kObs, 1}, {kState, 0}, {16}},
                       "region 'policy': operation 0: it reaches outside");
  check_action_refused(Copy{{kObs, 0}, {kState, INT64_MAX}, {16}}, "outside");
  check_action_refused(Copy{{kObs, 8}, {kState, 0}, {4, {{4, -4, 4}}}}, "outside");
  check_action_refused(Copy{{kObs, 0}, {kState, 0}, {4, {{3, INT64_MIN, 4}}}}, "outside");
  check_action_refused(Copy{{kObs, 0}, {kState, 0}, {2, {{kHalf, 0, 0}}}}, "more bytes");
  check_action_refused(Copy{{kNoBuffer, 0}, {kState, 0}, {4}}, "does not exist");
  check_action_refused(Fill{{kState, 0}, 0, 4, 5}, "outside");
  check_action_refused(Fill{{kState, 0}, 0, 2, kHalf}, "outside");
  check_action_refused(Fill{{kState, 0}, 0, 1, 4, 3, 8}, "outside");
  check_action_refused(Fill{{kState, 0}, 0, 1, 4, 2, 2}, "rows overlap");
  check_action_refused(Fill{{kState, 0}, 0, 3, 1}, "1, 2 or 4");
  check_action_refused(Fill{{kWeights, 0}, 0, 1, 1}, "writes a constant");
}

TEST_CASE("operations are checked") {
  check_breaks("lacks some of its parameters", [](Subject& it) { it.launch.parameters.pop_back(); });
  check_breaks("the limit is 32768",
               [](Subject& it) { it.launch.parameters.resize(kMaxParameterBytes + 1); });
  check_breaks("not zero", [](Subject& it) { it.launch.parameters.front() = std::byte{1}; });
  check_breaks("outside its bytes", [](Subject& it) { it.launch.relocations.back().at = UINT64_MAX - 3; });
  check_breaks("overlap", [](Subject& it) { it.launch.relocations[1].at = 4; });
  check_breaks("does not exist", [](Subject& it) { it.launch.relocations[1].target.buffer = kNoBuffer; });
  check_breaks("is empty", [](Subject& it) { it.launch.shape.grid[2] = 0; });
  check_breaks("out of order", [](Subject& it) { it.operation.reads = {kState, kObs}; });
  check_breaks("does not exist", [](Subject& it) { it.operation.writes.push_back(kNoBuffer); });
  check_breaks("not earlier", [](Subject& it) { it.operation.after = {OperationId{0}}; });
  check_breaks("has its number", [](Subject& it) { it.region.call.operations.add(it.operation); });
  check_breaks("not those that its action implies",
               [](Subject& it) { it.operation.action = Copy{{kObs, 0}, {kState, 0}, {4}}; });
}

TEST_CASE("an operation comes either from eager or from a pass") {
  check_breaks("its origin", [](Subject& it) { it.operation.origin = {}; });
  check_breaks("its origin", [](Subject& it) { it.operation.origin.added_by = "fold"; });
}

TEST_CASE("the load block names only constants, has no guard, and shares its numbers with the call block") {
  const auto load = [](Subject& it, const Action& action, uint32_t number) {
    Operation& added = it.region.load.operations.emplace_back(make_operation(action));
    added.number = number;
    added.origin.eager = {number};
  };
  Subject good;
  load(good, Fill{{kWeights, 0}, 0, 1, 1}, 1);
  CHECK_NOTHROW(check_program(good.program));
  check_breaks("no constant", [&](Subject& it) { load(it, Copy{{kObs, 0}, {kWeights, 0}, {4}}, 1); });
  check_breaks("needs the host", [&](Subject& it) { load(it, Guard{{kWeights, 0}, {8}, noise(8)}, 1); });
  check_breaks("has its number", [&](Subject& it) { load(it, Fill{{kWeights, 0}, 0, 1, 1}, 0); });
}

TEST_CASE("buffers and kernels are checked") {
  check_breaks("do not fit", [](Subject& it) { it.region.buffers[kWeights].size_bytes = 63; });
  check_breaks("the limit is",
               [](Subject& it) { it.region.buffers[kWeights].size_bytes = uint64_t{1} << 60; });
  check_breaks("outside its bytes",
               [](Subject& it) { it.region.buffers[kState].relocations = {{8, {kObs}}}; });
  check_breaks("both a port and", [](Subject& it) { it.region.buffers[kObs].global = Global{{}, "x"}; });
  check_breaks("module does not exist",
               [](Subject& it) { it.region.buffers[kWeights].global = Global{ModuleId{1}, "x"}; });
  check_breaks("no port has it", [](Subject& it) { it.region.buffers[kWeights].kind = BufferKind::kPort; });
  check_breaks("module does not exist", [](Subject& it) { it.program.modules.clear(); });
  check_breaks("has its symbol", [](Subject& it) { it.program.kernels.add(it.program.kernels.front()); });
}

TEST_CASE("ports, cases and edges are checked") {
  check_breaks("another port has its name", [](Subject& it) { it.region.ports.back().name = "obs"; });
  check_breaks("not UTF-8", [](Subject& it) { it.region.ports.back().name = "\xFF"; });
  check_breaks("not its type's", [](Subject& it) { it.region.ports.back().type.shape = {2}; });
  check_breaks("another input's or state's", [](Subject& it) { it.region.ports.front().buffer = kState; });
  check_breaks("not a port's", [](Subject& it) { it.region.ports.at(1).next = kWeights; });
  check_breaks("wrong size", [](Subject& it) { it.region.cases.back().values.front().before = {}; });
  check_breaks("one entry for each port", [](Subject& it) { it.region.cases.back().values.pop_back(); });
  check_breaks("another region has its name", [](Subject& it) { it.program.regions.add(it.region); });
  check_breaks("no region", [](Subject& it) { it.program.regions.clear(); });
  check_breaks("an edge's port", [](Subject& it) { it.program.edges = {{{}, {RegionId{1}, {}}}}; });
  check_breaks("does not lead from an output", [](Subject& it) { it.program.edges = {{}}; });
}

}  // namespace leapp
