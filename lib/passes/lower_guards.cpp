#include "passes/lower_guards.h"

#include <algorithm>

#include "program/check.h"
#include "program/dependencies.h"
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

bool needs_lowering(const Operation& operation) {
  const auto* guard = std::get_if<Guard>(&operation.action);
  return guard != nullptr && !guard->lowered;
}

KernelId add_kernel(Program& program, const Compiler& compile) {
  Module module = compile(kCompareSource, program.target.architecture);
  module.origin = "leapp";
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

void lower_region(Region& region, KernelId kernel) {
  uint32_t buffer_number = std::ranges::max(region.buffers, {}, &Buffer::number).number;
  uint32_t number = std::ranges::max(region.operations, {}, &Operation::number).number;
  Table<OperationId, Operation> lowered;
  std::vector<Operation> waiting;  // adjacent guards, which go after all of their comparisons
  const auto add_waiting = [&] {
    std::ranges::move(waiting, std::back_inserter(lowered));
    waiting.clear();
  };
  for (Operation& operation : region.operations) {
    if (!needs_lowering(operation)) {
      add_waiting();
      lowered.add(std::move(operation));
      continue;
    }
    auto& guard = std::get<Guard>(operation.action);
    const BufferId expected = region.buffers.add({.number = ++buffer_number,
                                                  .kind = BufferKind::kConstant,
                                                  .size_bytes = guard.expected.size(),
                                                  .initial = guard.expected});
    const BufferId verdict =
        region.buffers.add({.number = ++buffer_number, .size_bytes = sizeof(GuardVerdict)});
    Operation clear = make_operation(Fill{.target = {verdict}, .columns = sizeof(GuardVerdict)});
    clear.number = ++number;
    clear.label = operation.label;
    lowered.add(std::move(clear));
    lowered.add({.number = ++number,
                 .action = comparison(kernel, guard, expected, verdict),
                 .label = operation.label,
                 .reads = {guard.source.buffer, expected, verdict},
                 .writes = {verdict}});
    guard.source = {verdict};
    guard.pattern = {sizeof(GuardVerdict)};
    guard.expected = Blob{Bytes(sizeof(GuardVerdict))};
    guard.lowered = true;
    operation.reads = {verdict};
    waiting.push_back(std::move(operation));
  }
  add_waiting();
  region.operations = std::move(lowered);
}

}  // namespace

Program lower_guards(Program program, const Compiler& compile) {
  std::optional<KernelId> kernel;
  for (Region& region : program.regions) {
    if (std::ranges::none_of(region.operations, needs_lowering)) continue;
    if (!kernel) kernel = add_kernel(program, compile);
    lower_region(region, *kernel);
    link_operations(program, region);
  }
  return program;
}

}  // namespace leapp
