// A clamp in place and a flag, which change nothing while tracing. Pruning `extra` must keep both.
#include "kernels.h"

__global__ void clamp_in_place(float* t, float limit) {
  if (t[threadIdx.x] > limit) t[threadIdx.x] = limit;
}

__global__ void raise_flag(const float* x, float limit, float* flag) {
  if (x[threadIdx.x] > limit) flag[threadIdx.x] = 1;
}

HAZARD(silent_writes) {
  float *x = zeros(), *t = zeros(), *flag = zeros(), *clamped = zeros(), *flagged = zeros(), *extra = zeros();
  while (run.next()) {
    run.randomise(x, kCount, -1, run.unseen ? 3 : 1);
    run.begin();
    run.input("x", {x});
    scale<<<1, kCount>>>(x, 2, t);
    clamp_in_place<<<1, kCount>>>(t, 4);
    scale<<<1, kCount>>>(t, 3, clamped);
    raise_flag<<<1, kCount>>>(x, 2.8f, flag);
    mix<<<1, kCount>>>(x, flag, flagged);
    mix<<<1, kCount>>>(t, flag, extra);
    run.output("clamped", {clamped});
    run.output("flagged", {flagged});
    run.output("extra", {extra});
    run.end();
  }
}
