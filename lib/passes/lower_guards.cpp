#include "passes/lower_guards.h"

#include <algorithm>

#include "program/check.h"
#include "program/editor.h"
#include "program/guard_layout.h"

namespace leapp {
namespace {

static_assert(GuardShape::kMaxLoops >= kMaxCopyLoops);

constexpr const char* kCompareSource =
#include "compare_source.inc"
    ;

/// The offsets of the kernel's parameters.
constexpr uint32_t kWatchedAt = 0;
constexpr uint32_t kExpectedAt = 8;
constexpr uint32_t kVerdictAt = 16;
constexpr uint32_t kShapeAt = 24;
constexpr uint32_t kParameterBytes = kShapeAt + sizeof(GuardShape);

/// Returns the operation's guard if it has not been lowered yet, and otherwise null.
Guard* guard_to_lower(Operation& operation) {
  auto* guard = std::get_if<Guard>(&operation.action);
  return guard != nullptr && !guard->lowered ? guard : nullptr;
}

KernelId add_kernel(Program& program, const Compiler& compile) {
  Module module = compile(kCompareSource, program.target.architecture);
  module.library = "leapp";
  return program.kernels.add(
      {.module = program.modules.add(std::move(module)),
       .symbol = kCompareSymbol,
       .parameters = {{kWatchedAt, 8}, {kExpectedAt, 8}, {kVerdictAt, 8}, {kShapeAt, sizeof(GuardShape)}},
       .effects = {.unknown_because = {},
                   .reads = {.direct = {.words = {kWatchedAt, kExpectedAt, kVerdictAt}}},
                   .writes = {.direct = {.words = {kVerdictAt}}},
                   .loaded = {{0, kParameterBytes}}}});
}

Launch comparison(KernelId kernel, const Guard& guard, BufferId expected, BufferId verdict) {
  constexpr uint64_t kBlockThreads = 256;
  constexpr uint64_t kMaxBlocks = 128;
  const Pattern pattern = packed(guard.pattern);
  GuardShape shape{.size_bytes = pattern.size_bytes(), .run_bytes = pattern.run_bytes};
  for (const Loop& loop : pattern.loops)
    shape.loops[shape.loop_count++] = {loop.count, loop.source_stride_bytes};

  const uint64_t words = round_up(shape.size_bytes, kGuardWordBytes) / kGuardWordBytes;
  const auto threads = static_cast<uint32_t>(std::min(words, kBlockThreads));
  const auto blocks =
      static_cast<uint32_t>(std::min(round_up(words, kBlockThreads) / kBlockThreads, kMaxBlocks));
  Launch launch{
      .kernel = kernel,
      .shape = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}},
      .parameters = Bytes(kParameterBytes),
      .relocations = {{kWatchedAt, guard.source}, {kExpectedAt, {expected}}, {kVerdictAt, {verdict}}}};
  store(launch.parameters, kShapeAt, shape);
  return launch;
}

void lower_region(const Program& program, Region& region, KernelId kernel) {
  RegionEditor editor{program, region, "lower-guards"};
  Table<OperationId, Operation>& lowered = region.call.operations;
  std::vector<Operation> waiting;  // adjacent guards, which go after all of their comparisons
  const auto add_waiting = [&] {
    std::ranges::move(waiting, std::back_inserter(lowered));
    waiting.clear();
  };
  for (Operation& operation : std::exchange(lowered, {})) {
    Guard* guard = guard_to_lower(operation);
    if (guard == nullptr) {
      add_waiting();
      lowered.add(std::move(operation));
      continue;
    }
    const BufferId expected = editor.add_buffer(
        {.kind = BufferKind::kConstant, .size_bytes = guard->expected.size(), .initial = guard->expected});
    const BufferId verdict = editor.add_buffer({.size_bytes = sizeof(GuardVerdict)});
    editor.append({.action = Fill{.target = {verdict}, .columns = sizeof(GuardVerdict)},
                   .label = operation.label,
                   .writes = {verdict}});
    editor.append({.action = comparison(kernel, *guard, expected, verdict),
                   .label = operation.label,
                   .reads = {guard->source.buffer, expected, verdict},
                   .writes = {verdict}});
    *guard = {{verdict}, {sizeof(GuardVerdict)}, Blob{Bytes(sizeof(GuardVerdict))}, guard->description, true};
    operation.reads = {verdict};
    waiting.push_back(std::move(operation));
  }
  add_waiting();
  editor.finish();
}

}  // namespace

Program lower_guards(Program program, const Compiler& compile) {
  if (!compile) return program;
  std::optional<KernelId> kernel;
  for (Region& region : program.regions) {
    if (std::ranges::none_of(region.call.operations, guard_to_lower)) continue;
    if (!kernel) kernel = add_kernel(program, compile);
    lower_region(program, region, *kernel);
  }
  return program;
}

}  // namespace leapp
