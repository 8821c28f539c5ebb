// Fills between kernels: of rectangles and boxes, and of elements of one, two and four bytes.
#include <cuda.h>

#include "kernels.h"

HAZARD(fills) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const auto at = [&](int element) { return reinterpret_cast<CUdeviceptr>(t + element); };
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount>>>(x, 2, t);
      CHECK(cudaMemset2D(t + 1, 64, 0x3c, 12, 5));
      CHECK(cudaMemset3DAsync({t + 100, 32, 32, 4}, 0x3d, {8, 3, 2}));
      CHECK(cudaMemsetAsync(reinterpret_cast<char*>(t + 90) + 1, 0x3e, 7));
      DRIVER(cuMemsetD16, at(170), 0x3f01, 6);
      DRIVER(cuMemsetD32Async, at(180), 0x3f123456, 5, nullptr);
      DRIVER(cuMemsetD2D16Async, at(192), 32, 0x3e80, 4, 3, nullptr);
      DRIVER(cuMemsetD2D32, at(224), 32, 0xbf654321, 3, 4);
      mix<<<1, kCount>>>(t, x, y);
    });
  }
}
