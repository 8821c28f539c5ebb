// One stream reads what another writes, and the event between them is missing.
#include "kernels.h"

HAZARD(unordered_streams) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const cudaStream_t writer = new_stream(), reader = new_stream();
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount, 0, writer>>>(x, 2, t);
      mix<<<1, kCount, 0, reader>>>(t, x, y);
    });
  }
}
