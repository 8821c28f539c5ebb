// A value on the stack is uploaded, changed, and uploaded again.
#include "kernels.h"

__global__ void add_product(const float* x, const float* factor, float* y) {
  y[threadIdx.x] = y[threadIdx.x] * *factor + x[threadIdx.x];
}

HAZARD(stack_upload) {
  float *x = zeros(), *factor = zeros(1), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount>>>(x, 1, y);
      float value = 2;
      CHECK(cudaMemcpyAsync(factor, &value, sizeof value, cudaMemcpyHostToDevice));
      add_product<<<1, kCount>>>(x, factor, y);
      value = -7;
      CHECK(cudaMemcpyAsync(factor, &value, sizeof value, cudaMemcpyHostToDevice));
      add_product<<<1, kCount>>>(x, factor, y);
    });
  }
}
