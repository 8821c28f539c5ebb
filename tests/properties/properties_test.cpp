// What must hold for any program, tried on seeded random ones that run on the stand-in driver.

#include <doctest/doctest.h>

#include <algorithm>

#include "container/cases_file.h"
#include "container/program_file.h"
#include "onnx/write_model.h"
#include "passes/export_passes.h"
#include "passes/prune.h"
#include "passes/slim.h"
#include "passes/stepwise.h"
#include "passes/unused.h"
#include "program/check.h"
#include "program/observations.h"
#include "program/traversal.h"
#include "properties/random_program.h"
#include "support/compile_once.h"
#include "support/scoped_variable.h"
#include "support/written.h"
#include "validate/case_runner.h"

namespace leapp {
namespace {

constexpr RegionId kRegion{};

/// The program, with what it gives for its cases' inputs as their other values. State is carried throughout.
Program with_results(Program program, const Schedule& schedule = {}) {
  Session session{std::make_shared<const Model>(program), schedule};
  CaseRunner call{session};
  Region& region = program.regions[kRegion];
  for (Case& each : region.cases) {
    const auto take = [&](const std::vector<PortId>& ports, Blob PortValues::* value) {
      for (const PortId port : ports) {
        if (!region.ports[port].pruned) each.values[port].*value = Blob{call.value(port)};
      }
    };
    take(session.states(), &PortValues::before);
    call.run(each);
    take(session.states(), &PortValues::after);
    take(session.outputs(), &PortValues::after);
  }
  return program;
}

/// Its cases hold what it gives in the order in which it was written, as a trace's hold what eager gave.
Program traced(std::mt19937_64& random, bool control_flow) {
  Program program = with_results(random_program(random, control_flow), kInOrder);
  Region& region = program.regions[kRegion];
  Observations observations{static_cast<uint32_t>(all_operations(region).size()), {{}}};
  for (const Buffer& buffer : region.buffers)
    observations.cases[0].push_back({0, true, buffer.number, Fingerprint::of(buffer.initial.digest())});
  region.observations = encode_observations(observations);
  return program;
}

void check_results(const Program& program) {
  CHECK_NOTHROW(check_program(program));
  CHECK(with_results(program).regions[kRegion].cases == program.regions[kRegion].cases);
}

std::vector<std::string> some_results(const Program& program, std::mt19937_64& random) {
  std::vector<std::string> names;
  while (names.empty()) {
    for (const Port& port : program.regions[kRegion].ports) {
      if (port.role != PortRole::kInput && !port.pruned && random() % 3 == 0) names.push_back(port.name);
    }
  }
  return names;
}

bool share_memory(const Region& region, BufferId first, BufferId second) {
  const Buffer& one = region.buffers[first];
  const Buffer& other = region.buffers[second];
  if (!one.offset_bytes || !other.offset_bytes) return first == second;
  return *one.offset_bytes < *other.offset_bytes + other.size_bytes &&
         *other.offset_bytes < *one.offset_bytes + one.size_bytes;
}

/// Counts the pairs of operations of which one writes memory that the other uses, and that `after` leaves
/// unordered.
size_t count_races(const Region& region, const Block& block) {
  const auto meet = [&](const std::vector<BufferId>& one, const std::vector<BufferId>& other) {
    return std::ranges::find_first_of(one, other, [&](BufferId first, BufferId second) {
             return share_memory(region, first, second);
           }) != one.end();
  };
  size_t races = 0;
  Table<OperationId, std::set<OperationId>> ancestors;
  for (const Operation& later : block.operations) {
    std::set<OperationId> before{later.after.begin(), later.after.end()};
    for (const OperationId id : later.after) before.insert(ancestors[id].begin(), ancestors[id].end());
    for (const OperationId id : ancestors.ids()) {
      const Operation& earlier = block.operations[id];
      const bool conflict = meet(earlier.writes, later.reads) || meet(earlier.writes, later.writes) ||
                            meet(earlier.reads, later.writes);
      if (conflict && !before.contains(id)) ++races;
    }
    ancestors.add(std::move(before));
    for_each_operand<Block>(later.action, [&](const Block& nested) { races += count_races(region, nested); });
  }
  return races;
}

/// Each buffer in use has an origin, origins name only what the trace has, and no two operations do the work
/// of one eager operation.
void check_origins(const Region& region, const Region& trace) {
  std::set<uint32_t> operations;
  for (const Operation* operation : all_operations(trace)) operations.insert(operation->number);
  for (const Buffer& buffer : region.buffers) {
    for (const EagerBuffer& span : buffer.origin.eager) {
      const auto eager = std::ranges::find(trace.buffers, span.number, &Buffer::number);
      REQUIRE(eager != trace.buffers.end());
      CHECK(eager->size_bytes == buffer.size_bytes);
      CHECK(span.begin <= span.end);
      CHECK((span.begin == 0 || operations.contains(span.begin)));
      CHECK((span.end == EagerBuffer::kEndOfCall || operations.contains(span.end)));
    }
  }
  for (const Operation* operation : all_operations(region)) {
    for (const uint32_t number : operation->origin.eager) CHECK(operations.erase(number) == 1);
    for (const BufferId id : buffers_named(*operation)) CHECK(region.buffers[id].origin != BufferOrigin{});
  }
}

/// Runs the passes of export one by one, but for the one called `skipped`.
void check_after_each_pass(const Program& trace, const std::string& skipped) {
  CAPTURE(skipped);
  Program program = trace;
  for (const Pass& pass : export_passes(compile_once)) {
    if (pass.name == skipped) continue;
    CAPTURE(pass.name);
    program = pass.run(std::move(program));
    REQUIRE_NOTHROW(check_program(program));
    const Region& region = program.regions[kRegion];
    CHECK(count_races(region, region.load) == 0);
    CHECK(count_races(region, region.call) == 0);
    check_origins(region, trace.regions[kRegion]);
  }
}

/// Tries `count` programs that are straight lists, and as many that have loops and branches.
template <typename Check>
void for_each_seed(uint64_t count, Check check) {
  for (uint64_t seed = 0; seed < 2 * count; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    check(traced(random, seed >= count), random);
  }
}

TEST_CASE("running by dependencies gives what running in order gives") {
  for_each_seed(100, [](const Program& program, std::mt19937_64&) { check_results(program); });
}

TEST_CASE("a call that is streamed gives what its graph gives") {
  for_each_seed(50, [](const Program& program, std::mt19937_64&) {
    const ScopedVariable limit{"LEAPP_MOST_GRAPH_NODES", "0"};
    check_results(program);
    check_results(run_export_passes(program, compile_once));
  });
}

TEST_CASE("running one operation at a time gives what the graph gives") {
  for_each_seed(50, [](const Program& program, std::mt19937_64&) {
    Session session{std::make_shared<const Model>(program)};
    CaseRunner call{session};
    for (const Case& each : program.regions[kRegion].cases) {
      call.begin_stepwise(each);
      for (const OperationId id : program.regions[kRegion].call.operations.ids())
        session.issue(id, session.stream());
      call.end_stepwise();
      for (const PortId port : session.outputs()) CHECK(Blob{call.value(port)} == each.values[port].after);
    }
  });
}

TEST_CASE("pruning to any ports keeps them in every call, and so does pruning again") {
  uint64_t removed = 0;
  for_each_seed(100, [&](Program program, std::mt19937_64& random) {
    for (int round = 0; round < 2; ++round) {
      const std::vector<std::string> kept = some_results(program, random);
      const PruneResult result = prune(program, {.keep = kept});
      program = result.program;
      for (const std::string& name : kept)
        CHECK(!std::ranges::find(program.regions[kRegion].ports, name, &Port::name)->pruned);
      check_results(program);
      CHECK(decode_observations(program.regions[kRegion]).cases.at(0).size() ==
            program.regions[kRegion].buffers.size());
      removed += result.report.before.operations - result.report.after.operations;
    }
  });
  CHECK(removed > 300);
}

TEST_CASE("each other pass keeps every output and state") {
  for_each_seed(40, [](const Program& program, std::mt19937_64& random) {
    check_results(slim(program));
    check_results(remove_unused(program));
    check_results(run_export_passes(program, {}));
    check_results(run_export_passes(prune(program, {.keep = some_results(program, random)}).program, {}));
  });
}

TEST_CASE("export gives the same bits with each pass on alone, and with each off alone") {
  const std::vector<std::string> names = optional_pass_names();
  std::map<std::string, int> effective;
  for_each_seed(60, [&](const Program& program, std::mt19937_64&) {
    for (const std::string& name : names) {
      CAPTURE(name);
      PassNames others{names.begin(), names.end()};
      others.erase(name);
      const Program alone = run_export_passes(program, compile_once, others);
      check_results(alone);
      check_results(run_export_passes(program, compile_once, {name}));
      // The others leave a note each that they were off.
      effective[name] += alone.regions[kRegion].notes.size() == names.size() ? 1 : 0;
    }
  });
  for (const char* name : {"rename", "copies", "repeats", "fold", "guards", "plan"})
    CHECK_MESSAGE(effective[name] >= 10, name);
}

TEST_CASE("after every pass the program is well formed, conflicts are ordered and origins are the trace's") {
  for_each_seed(100, [](const Program& program, std::mt19937_64& random) {
    check_after_each_pass(program, "");
    check_after_each_pass(program, "guards");  // which leaves guards to lower
    check_after_each_pass(prune(program, {.keep = some_results(program, random)}).program, "");
  });
}

TEST_CASE("the passes are safe on their own result, and it can be taken apart again") {
  for_each_seed(60, [](const Program& program, std::mt19937_64&) {
    const Program exported = run_export_passes(program, {});
    CHECK(run_export_passes(program, {}) == exported);
    check_results(run_export_passes(exported, {}));
    check_results(make_stepwise(exported, kRegion));
  });
}

TEST_CASE("a trace and a bundle round-trip, whole or pruned") {
  for_each_seed(20, [](Program program, std::mt19937_64& random) {
    if (random() % 2 == 0) program = prune(program, {.keep = some_results(program, random)}).program;
    const std::string trace = written_by([&](const ByteSink& sink) { write_trace(program, sink); });
    const Program read = read_program_file(file_of(trace), "the trace").program;
    CHECK(read == program);
    CHECK_NOTHROW(verify_blobs(read));
    CHECK(written_by([&](const ByteSink& sink) { write_trace(read, sink); }) == trace);

    const std::string bundle = written_by([&](const ByteSink& sink) { write_bundle(program, {1, 2}, sink); });
    program.regions[kRegion].cases.clear();
    program.regions[kRegion].observations = {};
    program.regions[kRegion].removed.clear();
    CHECK(read_program_file(file_of(bundle), "the bundle").program == program);
  });
}

TEST_CASE("a model and its cases round-trip, and give the same results") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "m.onnx";
  for_each_seed(20, [&](const Program& whole, std::mt19937_64& random) {
    Program program = run_export_passes(prune(whole, {.keep = some_results(whole, random)}).program, {});
    const WrittenModel written = write_model(program, path, {.external_data = random() % 2 == 0});
    ProgramFile file = read_program_file(path);
    CHECK(file.model_hash == written.model_hash);
    read_cases(cases_path(path), written.model_hash, file.program);
    program.regions[kRegion].observations = {};
    CHECK(file.program == program);
    check_results(file.program);
  });
}

}  // namespace
}  // namespace leapp
