// Rectangles are copied between kernels: on the device, through pitched memory, and from the host.
#include "kernels.h"

HAZARD(copies_2d) {
  float *x = zeros(), *t = zeros(), *y = zeros(), *pitched = nullptr;
  size_t pitch = 0;
  CHECK(cudaMallocPitch(&pitched, &pitch, 20, 9));
  const std::vector<float> host = weights();
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount>>>(x, 2, t);
      CHECK(cudaMemcpy2D(pitched, pitch, x + 3, 64, 20, 9, cudaMemcpyDeviceToDevice));
      CHECK(cudaMemcpy2DAsync(t + 17, 96, pitched, pitch, 20, 9, cudaMemcpyDefault));
      CHECK(cudaMemcpy2D(t + 8, 128, host.data() + 1, 40, 12, 7, cudaMemcpyHostToDevice));
      mix<<<1, kCount>>>(t, x, y);
    });
  }
}
