// The decision about undeclared state, with a fake in place of the replay that runs the trials.
#include "recover/state.h"

#include <doctest/doctest.h>

#include "program/check.h"
#include "support/problem.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Ports = std::optional<std::vector<PortId>>;

Blob number(float value) { return blob_of<float>({value}); }

/// A region with two candidates, which a trial sees as the ports kSum and kCache.
struct Candidates {
  static constexpr PortId kSum{2};
  static constexpr PortId kCache{3};

  Program program;
  recover::OpenQuestions questions;
  std::map<PortId, std::vector<Blob>> tried;

  Candidates() {
    ProgramBuilder builder;
    const BufferId x = builder.input("x", floats(1));
    const BufferId y = builder.output("y", floats(1));
    const BufferId sum = builder.persistent("sum", number(1));
    const BufferId cache = builder.persistent("cache", number(7));
    builder.launch("step", {.reads = {x}, .writes = {y}, .updates = {sum, cache}});
    for (const float value : {1.0F, 2.0F})
      builder.add_case({{"x", {.before = number(value)}}, {"y", {.after = number(value)}}});
    program = builder.build();
    questions.state_candidates = {
        {.buffer = sum, .values = {{number(1), number(2)}, {number(2), number(4)}}, .first_use = "step"},
        {.buffer = cache,
         .carried = false,
         .values = {{number(7), number(7)}, {number(7), number(7)}},
         .refusal =
             Problem{.code = ExitCode::kRefused, .cause = "the cache holds an input", .remedy = "mark it"}}};
  }

  const Region& decide(const Ports& influential, bool strict = false) {
    recover::find_state(program, RegionId{}, questions, strict,
                        [&](const Program& trial, RegionId, const auto& alternatives) {
                          check_program(trial);
                          tried = alternatives;
                          return influential;
                        });
    check_program(program);
    return program.regions.front();
  }
};

TEST_CASE_FIXTURE(Candidates,
                  "a carried buffer is tried with another case's bytes, and any other with zeros") {
  const Program before = program;
  decide(std::vector<PortId>{});
  CHECK(tried.at(kSum) == std::vector{number(2), number(1)});
  CHECK(tried.at(kCache) == std::vector{number(0), number(0)});
  CHECK(program == before);
}

TEST_CASE_FIXTURE(Candidates, "a candidate that affects a result becomes a state port, with a warning") {
  const Region& region = decide(std::vector{kSum});
  REQUIRE(region.ports.size() == 3);
  CHECK(region.ports[kSum].name == "sum");
  CHECK(region.ports[kSum].role == PortRole::kState);
  CHECK(region.cases.back().values[kSum].after == number(4));
  CHECK(region.notes.at(0).warning);
}

TEST_CASE_FIXTURE(Candidates, "strict refuses undeclared state only in a marked region") {
  check_fails(ExitCode::kRefused, "undeclared state", [&] { decide(std::vector{kSum}, true); });
  questions.marked = false;
  CHECK(decide(std::vector{kSum}, true).notes == std::vector<Note>{{false, "sum is used first by step"}});
}

TEST_CASE_FIXTURE(Candidates, "a candidate that holds an input is refused if it affects a result") {
  check_fails(ExitCode::kRefused, "the cache holds an input", [&] { decide(std::vector{kCache}); });
}

TEST_CASE_FIXTURE(Candidates, "if the trials fail, every candidate is taken for state") {
  questions.state_candidates.pop_back();
  const Region& region = decide(std::nullopt);
  CHECK(region.ports.size() == 3);
  CHECK(region.notes.at(0).text.starts_with("a replay with another call's bytes failed"));
}

}  // namespace
}  // namespace leapp
