// Undeclared state, updated in place, followed for 1,000 calls.
#include "kernels.h"

__global__ void accumulate(const float* x, float* sum) { sum[threadIdx.x] += x[threadIdx.x]; }

HAZARD(accumulator_never_zeroed) {
  float *x = zeros(), *sum = on_device(weights()), *y = zeros();
  run.steps = 1000;
  while (run.next()) {
    run.call(x, y, [&] {
      accumulate<<<1, kCount>>>(x, sum);
      mix<<<1, kCount>>>(x, sum, y);
    });
  }
}
