// A buffer is passed as `begin` and `end`. The driver packs allocations, so `end` is where the next one
// starts.
#include "kernels.h"

__global__ void sum_range(const float* begin, const float* end, float* y) {
  float sum = 0;
  // The count bounds the damage if `end` is moved with the wrong buffer.
  int count = 0;
  for (const float* at = begin + threadIdx.x; at < end && count < 2 * kCount; ++at, ++count) sum += *at;
  y[threadIdx.x] = sum + count;
}

HAZARD(end_pointer) {
  float *x = zeros(), *next = on_device(weights()), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      sum_range<<<1, kCount>>>(x, x + kCount, y);
      mix<<<1, kCount>>>(next, y, y);
    });
  }
}
