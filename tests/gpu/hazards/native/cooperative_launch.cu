// Blocks read each other's results after a grid-wide barrier.
#include <cooperative_groups.h>

#include "kernels.h"

__global__ void swap_across_grid(const float* x, float* t, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  t[i] = x[i] * 3;
  cooperative_groups::this_grid().sync();
  y[i] = t[kCount - 1 - i] + x[i];
}

HAZARD(cooperative_launch) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  void* arguments[] = {&x, &t, &y};
  while (run.next()) {
    run.call(x, y, [&] { CHECK(cudaLaunchCooperativeKernel(swap_across_grid, 8, kCount / 8, arguments)); });
  }
}
