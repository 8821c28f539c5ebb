// Indexing from one, as code ported from Fortran does: the pointer lies in the previous buffer, or in none.
#include "kernels.h"

__global__ void from_one(const float* x, float* y) { y[threadIdx.x + 1] = x[threadIdx.x + 1] * 3; }

HAZARD(pointer_before_buffer) {
  float *previous = on_device(weights()), *x = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      from_one<<<1, kCount>>>(x - 1, y - 1);
      mix<<<1, kCount>>>(previous, y, y);
    });
  }
}
