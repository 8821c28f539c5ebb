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
