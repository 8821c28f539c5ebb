#include "runtime/strided_copy.h"

// __grid_constant__ lets the loops be indexed where they are, rather than in a copy for each thread.
extern "C" __global__ void leapp_strided_copy(const __grid_constant__ leapp::StridedCopy copy) {
  leapp::copy_units(copy, uint64_t{blockIdx.x} * blockDim.x + threadIdx.x, uint64_t{gridDim.x} * blockDim.x);
}
