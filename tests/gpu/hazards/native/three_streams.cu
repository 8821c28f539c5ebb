// Two streams branch from a third and join it again, by events.
#include "kernels.h"

HAZARD(three_streams) {
  float *x = zeros(), *t = zeros(), *a = zeros(), *b = zeros(), *y = zeros();
  const cudaStream_t trunk = new_stream(), left = new_stream(), right = new_stream();
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount, 0, trunk>>>(x, 2, t);
      order(trunk, left);
      order(trunk, right);
      mix<<<1, kCount, 0, left>>>(t, x, a);
      mix<<<1, kCount, 0, right>>>(x, t, b);
      order(left, trunk);
      order(right, trunk);
      mix<<<1, kCount, 0, trunk>>>(a, b, t);
      mix<<<1, kCount, 0, trunk>>>(t, a, y);
    });
  }
}
