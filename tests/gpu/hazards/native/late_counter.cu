// The step counter matters only after call 100, so a replay of the traced calls cannot tell that it is
// frozen.
#include "kernels.h"

__global__ void after_warm_up(const float* x, int step, float* y) {
  y[threadIdx.x] = step > 100 ? -x[threadIdx.x] : x[threadIdx.x];
}

HAZARD(late_counter) {
  float *x = zeros(), *y = zeros();
  while (run.next()) run.call(x, y, [&] { after_warm_up<<<1, kCount>>>(x, static_cast<int>(run.step), y); });
}
