// 100 KB of dynamic shared memory, which a kernel gets only once its attribute is raised.
#include "kernels.h"

constexpr int kSharedFloats = 100 * kCount;

__global__ void through_shared(const float* x, float* y) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x; i < kSharedFloats; i += kCount) staged[i] = x[threadIdx.x] * i;
  __syncthreads();
  y[threadIdx.x] = staged[kSharedFloats - 1 - 97 * threadIdx.x];
}

HAZARD(large_shared_memory) {
  float *x = zeros(), *y = zeros();
  constexpr int kSharedBytes = kSharedFloats * sizeof(float);
  CHECK(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
  while (run.next()) run.call(x, y, [&] { through_shared<<<1, kCount, kSharedBytes>>>(x, y); });
}
