#include "tensor/strides.h"

#include <utility>

namespace leapp {
namespace {

Extent extent_of(const Pattern& pattern, int64_t Loop::* stride) {
  if (pattern.size_bytes() == 0) return {};
  Extent extent{0, static_cast<int64_t>(pattern.run_bytes)};
  for (const Loop& loop : pattern.loops) {
    const int64_t reach = static_cast<int64_t>(loop.count - 1) * (loop.*stride);
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

void transfer_loops(uint64_t run_bytes, std::span<const Loop> loops, const std::byte* source,
                    std::byte* target) {
  if (loops.empty()) {
    std::memmove(target, source, run_bytes);
    return;
  }
  const Loop& outer = loops.back();
  for (int64_t i = 0; std::cmp_less(i, outer.count); ++i) {
    transfer_loops(run_bytes, loops.first(loops.size() - 1), source + i * outer.source_stride_bytes,
                   target + i * outer.target_stride_bytes);
  }
}

}  // namespace

uint64_t Pattern::size_bytes() const {
  uint64_t size = run_bytes;
  for (const Loop& loop : loops) size *= loop.count;
  return size;
}

Extent Pattern::source_extent() const { return extent_of(*this, &Loop::source_stride_bytes); }

Extent Pattern::target_extent() const { return extent_of(*this, &Loop::target_stride_bytes); }

Pattern simplified(const Pattern& pattern) {
  if (pattern.size_bytes() == 0) return {};
  // The run is treated as a loop over single bytes, so that one rule merges everything.
  std::vector<Loop> loops{{pattern.run_bytes, 1, 1}};
  for (const Loop& loop : pattern.loops) {
    if (loop.count == 1) continue;
    Loop& inner = loops.back();
    const auto count = static_cast<int64_t>(inner.count);
    if (loop.source_stride_bytes == inner.source_stride_bytes * count &&
        loop.target_stride_bytes == inner.target_stride_bytes * count) {
      inner.count *= loop.count;
    } else {
      loops.push_back(loop);
    }
  }
  return {loops.front().count, {loops.begin() + 1, loops.end()}};
}

Pattern reversed(Pattern pattern) {
  for (Loop& loop : pattern.loops) std::swap(loop.source_stride_bytes, loop.target_stride_bytes);
  return pattern;
}

Pattern packed(const Pattern& pattern) {
  Pattern result = pattern;
  uint64_t stride = pattern.run_bytes;
  for (Loop& loop : result.loops) {
    loop.target_stride_bytes = static_cast<int64_t>(stride);
    stride *= loop.count;
  }
  return simplified(result);
}

Pattern gather_pattern(const TensorType& type, std::span<const int64_t> strides) {
  if (strides.empty()) return {type.size_bytes()};
  assert(strides.size() == type.shape.size());
  Pattern pattern{size_of(type.dtype)};
  for (size_t axis = strides.size(); axis-- > 0;) {
    pattern.loops.push_back(
        {static_cast<uint64_t>(type.shape[axis]), strides[axis] * static_cast<int64_t>(pattern.run_bytes)});
  }
  return packed(pattern);
}

void transfer(const Pattern& pattern, const std::byte* source, std::byte* target) {
  if (pattern.size_bytes() != 0) transfer_loops(pattern.run_bytes, pattern.loops, source, target);
}

}  // namespace leapp
