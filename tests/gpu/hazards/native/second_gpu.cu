// The middle of each call runs on another GPU.
#include "kernels.h"

HAZARD(second_gpu) {
  float *x = zeros(), *y = zeros();
  CHECK(cudaSetDevice(1));
  float* far = zeros();
  CHECK(cudaSetDevice(0));
  while (run.next()) {
    run.call(x, y, [&] {
      CHECK(cudaMemcpyPeer(far, 1, x, 0, kBytes));
      CHECK(cudaSetDevice(1));
      scale<<<1, kCount>>>(far, 2, far);
      CHECK(cudaSetDevice(0));
      CHECK(cudaMemcpyPeer(y, 0, far, 1, kBytes));
    });
  }
}
