// A kernel that reads only the clock, and so does not depend on constants alone.
#include "kernels.h"

__global__ void stamp(long long* now) { *now = clock64(); }

__global__ void unless_stopped(const long long* now, const float* x, float* y) {
  y[threadIdx.x] = *now != 0 ? x[threadIdx.x] : 0;
}

HAZARD(clock_in_kernel) {
  float *x = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      long long* now = nullptr;
      CHECK(cudaMallocAsync(&now, sizeof *now, nullptr));
      stamp<<<1, 1>>>(now);
      unless_stopped<<<1, kCount>>>(now, x, y);
      CHECK(cudaFreeAsync(now, nullptr));
    });
  }
}
