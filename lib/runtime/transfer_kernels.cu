#include "runtime/transfer_kernels.h"

/// Makes a kernel one that may be started early, and lets the next one start.
static __device__ __forceinline__ void wait_first() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// __grid_constant__ lets the arrays be indexed where they are, rather than in a copy for each thread.
extern "C" __global__ void leapp_strided_copy(const __grid_constant__ leapp::StridedCopy copy) {
  wait_first();
  leapp::copy_units(copy, uint64_t{blockIdx.x} * blockDim.x + threadIdx.x, uint64_t{gridDim.x} * blockDim.x);
}

extern "C" __global__ void leapp_linear_copies(const __grid_constant__ leapp::LinearCopies copies) {
  wait_first();
  leapp::copy_pieces(copies, blockIdx.x, threadIdx.x);
}

extern "C" __global__ void leapp_find_difference(const leapp::RangePair pair) {
  leapp::find_difference(pair, uint64_t{blockIdx.x} * blockDim.x + threadIdx.x,
                         uint64_t{gridDim.x} * blockDim.x);
}

extern "C" __global__ void leapp_prefetch(const __grid_constant__ leapp::Prefetch prefetch) {
  constexpr uint64_t kStepBytes = 64;
  const uint64_t first = (uint64_t{blockIdx.x} * blockDim.x + threadIdx.x) * kStepBytes;
  for (uint32_t index = 0; index < prefetch.count; ++index) {
    const leapp::Prefetch::Range range = prefetch.ranges[index];
    for (uint64_t at = first; at < range.size_bytes; at += uint64_t{gridDim.x} * blockDim.x * kStepBytes)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(range.address + at));
  }
}
