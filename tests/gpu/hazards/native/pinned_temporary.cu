// Pinned memory is allocated, uploaded, overwritten and freed within the call.
#include "kernels.h"

HAZARD(pinned_temporary) {
  float *x = zeros(), *bias = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      float* pinned = nullptr;
      CHECK(cudaMallocHost(&pinned, kBytes));
      memcpy(pinned, weights().data(), kBytes);
      CHECK(cudaMemcpyAsync(bias, pinned, kBytes, cudaMemcpyHostToDevice));
      CHECK(cudaStreamSynchronize(nullptr));
      memset(pinned, 0xff, kBytes);
      CHECK(cudaFreeHost(pinned));
      mix<<<1, kCount>>>(x, bias, y);
    });
  }
}
