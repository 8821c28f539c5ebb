#include "runtime/lowering.h"

#include <algorithm>
#include <bit>

#include "base/overloaded.h"
#include "program/check.h"
#include "program/traversal.h"
#include "runtime/kernel_images.h"
#include "runtime/modules.h"

namespace leapp {
namespace {

static_assert(StridedCopy::kMaxLoops > kMaxCopyLoops, "the run is a loop too");
static_assert(offsetof(StridedCopy, source) == source_word(0) &&
              offsetof(StridedCopy, target) == target_word(0));
static_assert(offsetof(LinearCopies::Piece, source) == source_word(0) &&
              offsetof(LinearCopies::Piece, target) == target_word(0));

uint64_t blocks_for(uint64_t unit_count) {
  constexpr uint64_t kMaxBlocks = 65'536;
  return std::min((unit_count - 1) / kTransferThreads + 1, kMaxBlocks);
}

template <typename Argument>
DriverLaunch transfer(CUfunction function, uint64_t blocks, const Argument& argument, bool waits_first) {
  DriverLaunch lowered{
      .function = function,
      .shape = {.grid = {static_cast<uint32_t>(blocks), 1, 1}, .block = {kTransferThreads, 1, 1}},
      .parameters = Bytes(sizeof argument),
      .layout = {{0, sizeof argument}},
      .waits_first = waits_first};
  store(lowered.parameters, 0, argument);
  return lowered;
}

void note_pointer(DriverLaunch& lowered, const Relocation& pointer, const RegionStorage& storage) {
  const bool into_port = storage.region().buffers[pointer.target.buffer].kind == BufferKind::kPort;
  if (lowered.function != nullptr && into_port) lowered.port_pointers.push_back(pointer);
}

ScalarSource resolve(const Scalar& scalar, const RegionStorage& storage) {
  return {storage.address(scalar.source), scalar.step_source ? storage.address(*scalar.step_source) : 0,
          scalar.rule};
}

DriverLaunch lower_launch(const Kernel& kernel, const Launch& launch, const RegionStorage& storage) {
  DriverLaunch lowered{.function = storage.function(launch.kernel),
                       .shape = launch.shape,
                       .parameters = launch.parameters,
                       .layout = kernel.parameters,
                       .waits_first = storage.waits_first(launch.kernel)};
  for (const Relocation& pointer : launch.relocations) {
    if (storage.is_condition(pointer.target.buffer)) {
      lowered.conditions.push_back(pointer);
      continue;
    }
    store(lowered.parameters, pointer.at, storage.address(pointer.target));
    note_pointer(lowered, pointer, storage);
  }
  for (const Binding& binding : launch.bindings)
    lowered.bindings.push_back({.source = resolve(binding.value, storage), .at = binding.at});
  return lowered;
}

}  // namespace

Lowering::Lowering(const Device& device, const Program& program, const Region& region)
    : module_(load_own_kernels(OwnKernels::kTransfers, device)),
      strided_copy_(find_function(module_.get(), kStridedCopySymbol)),
      linear_copies_(find_function(module_.get(), kLinearCopiesSymbol)),
      waits_first_(device.architecture >= kFirstArchitectureWithEarlyStarts) {
  if (has_scalars(program, region)) scalar_module_ = load_own_kernels(OwnKernels::kScalars, device);
  if (!has_control_flow(program, region)) return;
  condition_module_ = load_own_kernels(OwnKernels::kCondition, device);
  set_condition_ = find_function(condition_module_.get(), kSetConditionSymbol);
}

DriverLaunch Lowering::set_condition(const ConditionUpdate& update) const {
  DriverLaunch lowered = transfer(set_condition_, 1, update, false);
  lowered.shape.block = {1, 1, 1};
  return lowered;
}

DriverLaunch Lowering::set_arguments(std::span<const ArgumentUpdate> updates) const {
  assert(updates.size() <= ArgumentUpdates::kMost);
  ArgumentUpdates all{};
  std::ranges::copy(updates, all.updates);
  DriverLaunch lowered = transfer(find_function(scalar_module_.get(), kSetArgumentsSymbol), 1, all, false);
  lowered.shape.block = {static_cast<uint32_t>(updates.size()), 1, 1};
  return lowered;
}

DriverLaunch Lowering::lower_assign(const Assign& assign, const RegionStorage& storage) const {
  const Assignment assignment{resolve(assign.value, storage), storage.address(assign.target)};
  DriverLaunch lowered =
      transfer(find_function(scalar_module_.get(), kAssignSymbol), 1, assignment, waits_first_);
  lowered.shape.block = {1, 1, 1};
  return lowered;
}

DriverLaunch Lowering::linear_copies(std::span<const LinearCopies::Piece> pieces) const {
  assert(pieces.size() <= LinearCopies::kMaxPieces);
  LinearCopies copies{};
  uint64_t blocks = 0;
  for (size_t index = 0; index < pieces.size(); ++index) {
    blocks += blocks_for(round_up(pieces[index].size_bytes, kMaxUnitBytes) / kMaxUnitBytes);
    copies.pieces[index] = pieces[index];
    copies.pieces[index].end_block = static_cast<uint32_t>(blocks);
  }
  return transfer(linear_copies_, blocks, copies, waits_first_);
}

DriverLaunch Lowering::together(std::span<const DriverLaunch* const> transfers) const {
  std::vector<LinearCopies::Piece> pieces;
  std::vector<Relocation> port_pointers;
  for (const DriverLaunch* each : transfers) {
    for (const Relocation& pointer : each->port_pointers)
      port_pointers.push_back({source_word(pieces.size()) + pointer.at, pointer.target});
    pieces.push_back(load<LinearCopies::Piece>(each->parameters, 0));
  }
  DriverLaunch lowered = linear_copies(pieces);
  lowered.port_pointers = std::move(port_pointers);
  return lowered;
}

DriverLaunch Lowering::prefetch(const Prefetch& ranges) const {
  constexpr uint64_t kBlocks = 16;
  return transfer(find_function(module_.get(), kPrefetchSymbol), kBlocks, ranges, false);
}

DriverLaunch Lowering::compare_ranges(const RangePair& pair) const {
  constexpr uint64_t kBytesForAThread = 64;
  return transfer(find_function(module_.get(), kFindDifferenceSymbol),
                  blocks_for(pair.size_bytes / kBytesForAThread + 1), pair, false);
}

DriverLaunch Lowering::strided_copy(CUdeviceptr source, uint32_t value, CUdeviceptr target,
                                    const Pattern& pattern) const {
  uint64_t offsets = source | target | pattern.run_bytes | kMaxUnitBytes;
  for (const Loop& loop : pattern.loops) offsets |= loop.source_stride_bytes | loop.target_stride_bytes;
  const uint32_t unit_bytes = 1U << std::countr_zero(offsets);
  StridedCopy copy{.source = source,
                   .target = target,
                   .unit_count = pattern.size_bytes() / unit_bytes,
                   .unit_bytes = unit_bytes,
                   .value = value};
  copy.loops[copy.loop_count++] = {pattern.run_bytes / unit_bytes, unit_bytes, unit_bytes};
  for (const Loop& loop : pattern.loops) {
    copy.loops[copy.loop_count++] = {loop.count, loop.source_stride_bytes, loop.target_stride_bytes};
  }
  return transfer(strided_copy_, blocks_for(copy.unit_count), copy, waits_first_);
}

DriverLaunch Lowering::lower_copy(Copy copy, CUdeviceptr target, const RegionStorage& storage) const {
  if (copy.pattern.size_bytes() == 0) return {};
  for (Loop& loop : copy.pattern.loops) {
    if (loop.target_stride_bytes != 0) continue;
    // Only the last turn of such a loop shows. Threads that did the others would race with it.
    copy.source.offset_bytes += static_cast<int64_t>(loop.count - 1) * loop.source_stride_bytes;
    loop.count = 1;
  }
  const Pattern pattern = simplified(copy.pattern);
  const LinearCopies::Piece whole{storage.address(copy.source), target, pattern.run_bytes};
  DriverLaunch lowered =
      pattern.loops.empty() ? linear_copies({&whole, 1}) : strided_copy(whole.source, 0, target, pattern);
  note_pointer(lowered, {source_word(0), copy.source}, storage);
  return lowered;
}

DriverLaunch Lowering::lower_fill(const Fill& fill, const RegionStorage& storage) const {
  if (fill.columns == 0 || fill.rows == 0) return {};
  if (storage.is_condition(fill.target.buffer)) {
    DriverLaunch lowered = set_condition({.value = fill.value});
    lowered.conditions = {{offsetof(ConditionUpdate, handle), fill.target}};
    return lowered;
  }
  Pattern pattern = pattern_of(fill);
  if (fill.rows == 1 || fill.pitch_bytes == pattern.run_bytes) pattern = {pattern.size_bytes()};
  const uint32_t element_mask = UINT32_MAX >> (32 - 8 * fill.element_bytes);
  const uint32_t repeated = (fill.value & element_mask) * (UINT32_MAX / element_mask);
  const LinearCopies::Piece whole{0, storage.address(fill.target), pattern.run_bytes, repeated};
  DriverLaunch lowered =
      pattern.loops.empty() ? linear_copies({&whole, 1}) : strided_copy(0, repeated, whole.target, pattern);
  note_pointer(lowered, {target_word(0), fill.target}, storage);
  return lowered;
}

DriverLaunch Lowering::lower(const Program& program, const Operation& operation, const RegionStorage& storage,
                             std::byte* landing) const {
  return std::visit(
      Overloaded{
          [&](const Launch& launch) { return lower_launch(program.kernels[launch.kernel], launch, storage); },
          [&](const Copy& copy) {
            DriverLaunch lowered = lower_copy(copy, storage.address(copy.target), storage);
            note_pointer(lowered, {target_word(0), copy.target}, storage);
            return lowered;
          },
          [&](const Fill& fill) { return lower_fill(fill, storage); },
          [&](const Assign& assign) { return lower_assign(assign, storage); },
          [&](const Guard& guard) {
            return lower_copy({.source = guard.source, .pattern = packed(guard.pattern)}, address_of(landing),
                              storage);
          },
          [](const While&) { return DriverLaunch{}; }, [](const Branch&) { return DriverLaunch{}; }},
      operation.action);
}

}  // namespace leapp
