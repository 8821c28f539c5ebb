// Launches that look alike. Only the second repeats the first: the third has another factor, the fourth's
// result is then changed, and the last reads what has changed meanwhile.
#include "kernels.h"

HAZARD(repeated_launches) {
  float *x = zeros(), *y = zeros(), *source = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      float* results[5] = {};
      for (float*& result : results) CHECK(cudaMallocAsync(&result, kBytes, nullptr));
      scale<<<1, kCount>>>(x, 1.5F, source);
      scale<<<1, kCount>>>(source, 2, results[0]);
      scale<<<1, kCount>>>(source, 2, results[1]);
      scale<<<1, kCount>>>(source, 3, results[2]);
      scale<<<1, kCount>>>(source, 2, results[3]);
      mix<<<1, kCount>>>(x, results[3], results[3]);
      mix<<<1, kCount>>>(x, source, source);
      scale<<<1, kCount>>>(source, 2, results[4]);
      scale<<<1, kCount>>>(x, 1, y);
      for (float* result : results) mix<<<1, kCount>>>(result, y, y);
      for (float* result : results) CHECK(cudaFreeAsync(result, nullptr));
    });
  }
}
