#include "passes/prune.h"

#include "base/text.h"
#include "program/check.h"
#include "support/problem.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Names = std::vector<std::string>;

PruneResult pruned(const Program& program, const PruneOptions& options) {
  check_program(program);
  PruneResult result = prune(program, options);
  check_program(result.program);
  return result;
}

PruneResult keeping(const ProgramBuilder& builder, const std::string& name) {
  return pruned(builder.build(), {.keep = {name}});
}

/// The numbers of the operations that are left: "0 2".
std::string left(const PruneResult& result) {
  Names numbers;
  for (const Operation& each : result.program.regions.front().call.operations)
    numbers.push_back(std::to_string(each.number));
  return joined(numbers, " ");
}

const Buffer* find_buffer(const PruneResult& result, const std::string& name) {
  const auto& buffers = result.program.regions.front().buffers;
  const auto found = std::ranges::find(buffers, name, &Buffer::name);
  return found == buffers.end() ? nullptr : &*found;
}

Blob values(float first) { return blob_of<float>({first, 0, 0, 1}); }

Program actor_critic() {
  ProgramBuilder builder;
  const BufferId secret = builder.input("secret");
  const BufferId obs = builder.input("obs");
  const BufferId hidden = builder.scratch("hidden");
  builder.launch("critic", {.reads = {secret, obs, builder.constant("critic_weights", values(1))},
                            .writes = {builder.output("value")}});
  builder.launch("trunk", {.reads = {obs}, .writes = {hidden}});
  builder.launch("actor", {.reads = {hidden, builder.constant("actor_weights", values(2))},
                           .writes = {builder.output("action")}});
  builder.add_case({{"secret", {values(3)}},
                    {"obs", {values(4)}},
                    {"value", {{}, values(5)}},
                    {"action", {{}, values(6)}}});
  return builder.build();
}

}  // namespace

TEST_CASE("an output goes with its launches, constants, inputs, kernels, modules and case values") {
  const PruneResult result = pruned(actor_critic(), {.keep = {"action"}});
  const Region& region = result.program.regions.front();
  CHECK(left(result) == "1 2");
  CHECK(region.call.operations.back().after == std::vector{OperationId{0}});
  CHECK(find_buffer(result, "critic_weights") == nullptr);
  const Launch& actor = std::get<Launch>(region.call.operations.back().action);
  CHECK(region.buffers[actor.relocations[1].target.buffer].initial == values(2));
  CHECK(result.program.modules[result.program.kernels[actor.kernel].module].cubin ==
        Blob::copy_of(bytes_of("actor")));
  CHECK(region.cases.front().values == Table<PortId, PortValues>{{}, {values(4)}, {}, {{}, values(6)}});

  const PruneReport& report = result.report;
  CHECK(report.kept_outputs == Names{"action"});
  CHECK(report.removed_outputs == Names{"value"});
  CHECK(report.removed_inputs == Names{"secret"});
  CHECK(report.removed_kernels == Names{"critic"});
  CHECK(report.before == ProgramTotals{3, 3, 7, 2, 32, 3, 3});
  CHECK(report.after == ProgramTotals{2, 2, 4, 1, 16, 2, 2});
  CHECK(report.decisions.at(0).reason == "no kept port needs what it writes to buffer 4 'value' (16 B)");
  CHECK(report.decisions.at(1).reason == "it writes buffer 2 'hidden' (16 B), which launch 2 (actor) reads");
  CHECK(report.decisions.at(2).reason == "it writes buffer 6 'action' (16 B), which is output 'action'");
}

TEST_CASE("dropping is keeping the rest, and pruning again changes nothing") {
  const Program kept = pruned(actor_critic(), {.keep = {"step/action"}}).program;
  CHECK(pruned(actor_critic(), {.drop = {"value"}}).program == kept);
  CHECK(pruned(kept, {.drop = {"value"}}).program == kept);
  CHECK(pruned(kept, {}).report.removed_outputs.empty());
  CHECK(pruned(actor_critic(), {}).program == actor_critic());
}

TEST_CASE("a bad choice of outputs is refused, with the real names") {
  const auto check_refused = [](const Program& program, const PruneOptions& options,
                                const std::string& words) {
    check_fails(ExitCode::kBadInput, words, [&] { prune(program, options); });
  };
  check_refused(actor_critic(), {.keep = {"actoin"}}, "choose from 'value', 'action'");
  check_refused(actor_critic(), {.drop = {"obs"}}, "it is an input");
  check_refused(actor_critic(), {.drop = {"value", "action"}}, "no output would be left");
  check_refused(actor_critic(), {.keep = {"action"}, .drop = {"value"}}, "either");
  check_refused(prune(actor_critic(), {.keep = {"action"}}).program, {.keep = {"value"}},
                "already been pruned");
}

TEST_CASE("a name finds the output with the suffix _out, and a state by its output") {
  ProgramBuilder builder;
  const BufferId x = builder.input("x_in");
  builder.copy(x, builder.state("h"));
  builder.alias_output("x_out", x);
  CHECK(keeping(builder, "x").report.kept_outputs == Names{"x_out"});
  CHECK(keeping(builder, "x").report.removed_state == Names{"h"});
  CHECK(keeping(builder, "h_out").report.kept_state == Names{"h"});
  CHECK(keeping(builder, "h").report.removed_inputs.empty());
}

TEST_CASE("only a covering fill or copy hides an earlier write") {
  ProgramBuilder builder;
  const BufferId y = builder.output("y");
  builder.launch("hidden", {.writes = {y}});
  builder.fill(y);
  builder.launch("partial", {.writes = {y}});
  builder.copy(builder.input("half", floats(2)), y, 8);
  builder.launch("idle", {.reads = {y}});
  const PruneResult result = keeping(builder, "y");
  CHECK(left(result) == "1 2 3");
  CHECK(result.report.decisions.at(0).reason == "fill 1 overwrites what it writes to buffer 0 'y' (16 B)");
  CHECK(result.report.decisions.at(4).reason == "it writes nothing");
}

TEST_CASE("state stays if an output needs it in any later call") {
  ProgramBuilder builder;
  const BufferId oldest = builder.state("oldest");
  const BufferId middle = builder.persistent("middle", values(1));
  const BufferId newest = builder.state("newest", floats(4), values(2));
  const BufferId count = builder.state("count");
  builder.copy(oldest, builder.output("y"));
  builder.copy(middle, oldest);
  builder.copy(newest, middle);
  builder.launch("count", {.updates = {count}});
  builder.copy(builder.input("x"), builder.rebind("newest"));
  const PruneResult result = keeping(builder, "y");
  CHECK(left(result) == "0 1 2 4");
  CHECK(result.report.kept_state == Names{"oldest", "newest"});
  CHECK(result.report.removed_state == Names{"count"});
  CHECK(result.report.removed_inputs.empty());
  CHECK(find_buffer(result, "middle")->initial == values(1));
  CHECK(find_buffer(result, "newest")->initial == values(2));
  CHECK(result.report.decisions.at(2).reason.ends_with("which the next call reads"));
  CHECK(left(pruned(builder.build(), {})) == "0 1 2 3 4");
  check_fails(ExitCode::kBadInput, "cannot drop 'newest'",
              [&] { prune(builder.build(), {.drop = {"newest"}}); });
}

TEST_CASE("a write after the last read matters unless the buffer is scratch") {
  for (const BufferKind kind : {BufferKind::kScratch, BufferKind::kPersistent}) {
    ProgramBuilder builder;
    const BufferId work = builder.buffer("work", kind, 16);
    builder.launch("before", {.writes = {work}});
    builder.copy(work, builder.output("y"));
    builder.launch("after", {.writes = {work}});
    CHECK(left(keeping(builder, "y")) == (kind == BufferKind::kScratch ? "0 1" : "0 1 2"));
  }
}

TEST_CASE("what a kept launch only writes or points to stays, without its bytes") {
  ProgramBuilder builder;
  builder.launch("fused",
                 {.writes = {builder.output("y"), builder.output("z"), builder.persistent("log", values(1))},
                  .holds = {builder.constant("stale", values(2)), builder.input("unread")}});
  const PruneResult result = keeping(builder, "y");
  for (const char* name : {"z", "log", "stale", "unread"}) {
    REQUIRE(find_buffer(result, name) != nullptr);
    CHECK(find_buffer(result, name)->kind == BufferKind::kScratch);
  }
  CHECK(result.report.after.initial_bytes == 0);
  CHECK(result.report.removed_inputs == Names{"unread"});
}

TEST_CASE("a pruned output that a kept one reads keeps its contents from call to call") {
  ProgramBuilder builder;
  const BufferId held = builder.output("held");
  builder.launch("hold_if_valid", {.reads = {builder.input("x")}, .writes = {held}});
  builder.copy(held, builder.output("y"));
  const PruneResult result = keeping(builder, "y");
  CHECK(left(result) == "0 1");
  CHECK(find_buffer(result, "held")->kind == BufferKind::kPersistent);
}

TEST_CASE("buffers stay with the kept buffer that points to them") {
  ProgramBuilder builder;
  builder.constant("unused", values(1));
  const BufferId points = builder.constant("points", values(2));
  const BufferId tree = builder.constant("tree", values(3));
  const BufferId mesh = builder.constant("mesh", values(4));
  builder.region().buffers[mesh].relocations = {{0, {tree, 4}}};
  builder.region().buffers[tree].relocations = {{0, {points}}, {8, {mesh}}};
  builder.launch("query", {.reads = {mesh}, .writes = {builder.output("y")}});
  const PruneResult result = keeping(builder, "y");
  CHECK(find_buffer(result, "unused") == nullptr);
  CHECK(find_buffer(result, "points")->initial == values(2));
  CHECK(find_buffer(result, "mesh")->relocations == std::vector<Relocation>{{0, {BufferId{1}, 4}}});
}

TEST_CASE("with several regions ports have their region's name, and needs cross edges") {
  ProgramBuilder builder{"sense"};
  builder.launch("pass", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  builder.add_region("act");
  builder.launch("pass", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  Program program = builder.build();
  const auto kept = [&](const char* name) { return pruned(program, {.keep = {name}}).report.kept_outputs; };
  check_fails(ExitCode::kBadInput, "'sense/y', 'act/y'", [&] { kept("y"); });
  CHECK(kept("act/y") == Names{"act/y"});
  program.edges = {{{RegionId{0}, PortId{1}}, {RegionId{1}, PortId{0}}}};
  CHECK(pruned(program, {.keep = {"act/y"}}).program.edges == program.edges);
  CHECK(pruned(program, {.keep = {"sense/y"}}).report.removed_regions == Names{"act"});
  CHECK(kept("act/y") == Names{"act/y"});
  CHECK(kept("sense/y") == Names{"sense/y"});
}

}  // namespace leapp
