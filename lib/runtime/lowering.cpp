#include "runtime/lowering.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/overloaded.h"
#include "program/check.h"
#include "runtime/strided_copy.h"

namespace leapp {
namespace {

static_assert(StridedCopy::kMaxLoops > kMaxCopyLoops, "the run is a loop too");

/// CU_DEVICE_ATTRIBUTE_MAX_PITCH on every supported GPU.
constexpr int64_t kMaxPitchBytes = (int64_t{1} << 31) - 1;

/// The driver has more rules for pitched work than it documents, so it is asked.
bool driver_accepts(const GpuWork& work, const Model& model) {
  const Graph graph = make_graph();
  CUgraphNode node = nullptr;
  return add_node(work, graph.get(), {}, model.context().get(), node) == CUDA_SUCCESS;
}

bool is_pitch(int64_t stride_bytes, uint64_t row_bytes) {
  return std::cmp_greater_equal(stride_bytes, row_bytes) && stride_bytes <= kMaxPitchBytes;
}

/// The distance between slices in rows, if that is a whole number and the slices are apart.
std::optional<size_t> slice_height(int64_t slice_stride_bytes, int64_t pitch_bytes, uint64_t rows) {
  const int64_t height = slice_stride_bytes / pitch_bytes;
  if (slice_stride_bytes % pitch_bytes != 0 || std::cmp_less(height, rows)) return std::nullopt;
  return height;
}

std::optional<CUDA_MEMCPY3D> pitched_copy(CUdeviceptr source, CUdeviceptr target, const Pattern& pattern) {
  const Loop& rows = pattern.loops.front();
  if (pattern.loops.size() > 2 || !is_pitch(rows.source_stride_bytes, pattern.run_bytes) ||
      !is_pitch(rows.target_stride_bytes, pattern.run_bytes)) {
    return std::nullopt;
  }
  CUDA_MEMCPY3D copy = linear_copy(source, target, pattern.run_bytes);
  copy.srcPitch = rows.source_stride_bytes;
  copy.dstPitch = rows.target_stride_bytes;
  copy.Height = copy.srcHeight = copy.dstHeight = rows.count;
  if (pattern.loops.size() == 1) return copy;

  const Loop& slices = pattern.loops.back();
  const auto source_height = slice_height(slices.source_stride_bytes, rows.source_stride_bytes, rows.count);
  const auto target_height = slice_height(slices.target_stride_bytes, rows.target_stride_bytes, rows.count);
  if (!source_height || !target_height) return std::nullopt;
  copy.srcHeight = *source_height;
  copy.dstHeight = *target_height;
  copy.Depth = slices.count;
  return copy;
}

/// With no `source`, the pattern reads the bytes of `value`.
KernelWork strided_copy(CUdeviceptr source, uint32_t value, CUdeviceptr target, const Pattern& pattern,
                        const Model& model) {
  constexpr uint32_t kBlockThreads = 256;
  constexpr uint64_t kMaxBlocks = 65'536;
  uint64_t offsets = (source == 0 ? 1 : source) | target | pattern.run_bytes | StridedCopy::kMaxUnitBytes;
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
  const auto blocks = static_cast<uint32_t>(std::min((copy.unit_count - 1) / kBlockThreads + 1, kMaxBlocks));
  KernelWork work{.function = model.strided_copy_kernel(),
                  .shape = {.grid = {blocks, 1, 1}, .block = {kBlockThreads, 1, 1}},
                  .parameters = Bytes(sizeof copy),
                  .layout = {{0, sizeof copy}}};
  store(work.parameters, 0, copy);
  return work;
}

GpuWork lower_copy(const Copy& copy, const RegionStorage& storage, const Model& model) {
  if (copy.pattern.size_bytes() == 0) return NoWork{};
  CUdeviceptr source = storage.address(copy.source);
  const CUdeviceptr target = storage.address(copy.target);
  Pattern pattern = copy.pattern;
  for (Loop& loop : pattern.loops) {
    if (loop.target_stride_bytes != 0) continue;
    // Only the last turn of such a loop shows. Threads that did the others would race with it.
    source += (loop.count - 1) * loop.source_stride_bytes;
    loop.count = 1;
  }
  pattern = simplified(pattern);
  if (pattern.loops.empty()) return linear_copy(source, target, pattern.run_bytes);
  const std::optional<CUDA_MEMCPY3D> pitched = pitched_copy(source, target, pattern);
  if (pitched && driver_accepts(*pitched, model)) return *pitched;
  return strided_copy(source, 0, target, pattern, model);
}

GpuWork lower_fill(Fill fill, const RegionStorage& storage, const Model& model) {
  if (fill.columns == 0 || fill.rows == 0) return NoWork{};
  if (fill.rows == 1 || fill.pitch_bytes == fill.columns * fill.element_bytes) {
    fill.columns *= std::exchange(fill.rows, 1);
    fill.pitch_bytes = 0;
  }
  const CUDA_MEMSET_NODE_PARAMS native{.dst = storage.address(fill.target),
                                       .pitch = fill.pitch_bytes,
                                       .value = fill.value & (UINT32_MAX >> (32 - 8 * fill.element_bytes)),
                                       .elementSize = fill.element_bytes,
                                       .width = fill.columns,
                                       .height = fill.rows};
  const auto pitch_bytes = static_cast<int64_t>(fill.pitch_bytes);
  if ((native.dst | native.pitch) % fill.element_bytes == 0) {
    if (fill.rows == 1) return native;
    if (is_pitch(pitch_bytes, fill.columns * fill.element_bytes) && driver_accepts(native, model))
      return native;
  }
  const Pattern pattern{fill.element_bytes,
                        {{fill.columns, 0, fill.element_bytes}, {fill.rows, 0, pitch_bytes}}};
  return strided_copy(0, fill.value, native.dst, pattern, model);
}

GpuWork lower_guard(const Guard& guard, const RegionStorage& storage, const Model& model,
                    std::byte* landing) {
  const CUdeviceptr source = storage.address(guard.source);
  const Pattern pattern = packed(guard.pattern);
  if (!pattern.loops.empty()) return strided_copy(source, 0, address_of(landing), pattern, model);
  CUDA_MEMCPY3D copy = linear_copy(source, 0, pattern.run_bytes);
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = landing;
  return copy;
}

GpuWork lower_launch(const Launch& launch, const RegionStorage& storage, const Model& model) {
  KernelWork work{.function = storage.function(launch.kernel),
                  .shape = launch.shape,
                  .parameters = launch.parameters,
                  .layout = model.program().kernels[launch.kernel].parameters};
  for (const Relocation& pointer : launch.relocations) {
    store(work.parameters, pointer.at, storage.address(pointer.target));
  }
  return work;
}

}  // namespace

GpuWork lower(const Operation& operation, const RegionStorage& storage, const Model& model,
              std::byte* landing) {
  return std::visit(
      Overloaded{[&](const Launch& launch) { return lower_launch(launch, storage, model); },
                 [&](const Copy& copy) { return lower_copy(copy, storage, model); },
                 [&](const Fill& fill) { return lower_fill(fill, storage, model); },
                 [&](const Guard& guard) { return lower_guard(guard, storage, model, landing); }},
      operation.action);
}

}  // namespace leapp
