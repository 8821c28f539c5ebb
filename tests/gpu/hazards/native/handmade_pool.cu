// Input, weights, state, a temporary and the output are all carved from one allocation.
#include "kernels.h"

HAZARD(handmade_pool) {
  float* x = on_device(weights(5 * kCount));
  float *bias = x + kCount, *h = bias + kCount, *t = h + kCount, *y = t + kCount;
  while (run.next()) {
    run.call(x, y, [&] {
      mix<<<1, kCount>>>(x, bias, t);
      mix<<<1, kCount>>>(t, h, h);
      mix<<<1, kCount>>>(h, x, y);
    });
  }
}
