// `__device__` and `__constant__` variables that are set before the region, and a `__device__` counter.
#include "hazard.h"

__device__ float offsets[kCount];
__device__ const float* far_table;
__constant__ float gains[4];
__device__ int calls = 10;

__global__ void use_variables(const float* x, float* y) {
  y[threadIdx.x] =
      x[threadIdx.x] * gains[threadIdx.x % 4] + offsets[threadIdx.x] + far_table[threadIdx.x] * calls;
}

__global__ void count_call() { ++calls; }

HAZARD(module_variables) {
  float *x = zeros(), *y = zeros();
  const float* table = on_device(weights(1000)) + 300;
  CHECK(cudaMemcpyToSymbol(offsets, weights().data(), kBytes));
  CHECK(cudaMemcpyToSymbol(gains, weights().data() + 9, 4 * sizeof(float)));
  CHECK(cudaMemcpyToSymbol(far_table, &table, sizeof table));
  while (run.next()) {
    run.call(x, y, [&] {
      use_variables<<<1, kCount>>>(x, y);
      count_call<<<1, 1>>>();
    });
  }
}
