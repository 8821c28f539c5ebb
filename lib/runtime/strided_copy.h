#pragma once

// The one kernel that the runtime brings itself. It does the copies and fills that the driver's own cannot
// describe. Both nvcc and the host compiler read this file.

#include <cstdint>

#ifdef __CUDACC__
#define LEAPP_ON_DEVICE __device__ __forceinline__
#else
#define LEAPP_ON_DEVICE inline
#endif

namespace leapp {

constexpr const char* kStridedCopySymbol = "leapp_strided_copy";

/// Nested loops over units, each of which one thread moves with one load and one store.
struct StridedCopy {
  static constexpr uint32_t kMaxLoops = 33;
  static constexpr uint32_t kMaxUnitBytes = 16;

  struct Loop {
    uint64_t count;
    int64_t source_stride_bytes;
    int64_t target_stride_bytes;
  };

  uint64_t source;  ///< 0 to take the bytes of `value` as the source, one at a time
  uint64_t target;
  uint64_t unit_count;
  uint32_t unit_bytes;  ///< a power of two that divides both addresses and every stride
  uint32_t value;
  uint32_t loop_count;
  Loop loops[kMaxLoops];  ///< innermost first
};

template <uint32_t kBytes>
LEAPP_ON_DEVICE void move_unit(uint64_t source, uint64_t target) {
  struct alignas(kBytes) Unit {
    unsigned char bytes[kBytes];
  };
  *reinterpret_cast<Unit*>(target) = *reinterpret_cast<const Unit*>(source);
}

/// The share of one thread out of `thread_count`.
LEAPP_ON_DEVICE void copy_units(const StridedCopy& copy, uint64_t thread, uint64_t thread_count) {
  for (uint64_t unit = thread; unit < copy.unit_count; unit += thread_count) {
    uint64_t source = copy.source;
    uint64_t target = copy.target;
    uint64_t rest = unit;
    for (uint32_t depth = 0; depth < copy.loop_count; ++depth) {
      const StridedCopy::Loop& loop = copy.loops[depth];
      const uint64_t index = rest % loop.count;
      rest /= loop.count;
      source += index * static_cast<uint64_t>(loop.source_stride_bytes);
      target += index * static_cast<uint64_t>(loop.target_stride_bytes);
    }
    if (copy.source == 0) {
      *reinterpret_cast<unsigned char*>(target) = static_cast<unsigned char>(copy.value >> (8 * source));
      continue;
    }
    switch (copy.unit_bytes) {
      case 16: move_unit<16>(source, target); break;
      case 8: move_unit<8>(source, target); break;
      case 4: move_unit<4>(source, target); break;
      case 2: move_unit<2>(source, target); break;
      default: move_unit<1>(source, target);
    }
  }
}

}  // namespace leapp
