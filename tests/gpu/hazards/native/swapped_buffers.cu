// Undeclared state in two buffers, which the host swaps after each call.
#include "kernels.h"

HAZARD(swapped_buffers) {
  float *x = zeros(), *now = on_device(weights()), *next = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      mix<<<1, kCount>>>(x, now, next);
      scale<<<1, kCount>>>(next, 2, y);
    });
    std::swap(now, next);
  }
}
