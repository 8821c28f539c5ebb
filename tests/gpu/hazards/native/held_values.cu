// Every value is valid while tracing, so the buffer that holds the last valid ones looks like scratch.
#include "kernels.h"

__global__ void hold(const float* valid, const float* x, float* held) {
  if (valid[threadIdx.x] > 0) held[threadIdx.x] = x[threadIdx.x];
}

HAZARD(held_values) {
  float *valid = zeros(), *x = zeros(), *held = on_device(weights()), *y = zeros();
  while (run.next()) {
    run.randomise(valid, kCount, run.unseen ? -1 : 0.5f, 1);
    run.randomise(x);
    run.begin();
    run.input("valid", {valid});
    run.input("x", {x});
    hold<<<1, kCount>>>(valid, x, held);
    mix<<<1, kCount>>>(x, held, y);
    run.output("y", {y});
    run.end();
  }
}
