// Compiled with `--default-stream per-thread`, so that each driver call is its _ptsz or _ptds twin.
#include "hazard.h"

#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
#error "compile this file with --default-stream per-thread"
#endif

__global__ void add_square(const float* x, float* y) { y[threadIdx.x] += x[threadIdx.x] * x[threadIdx.x]; }

HAZARD(per_thread_stream) {
  float *x = zeros(), *y = zeros();
  const std::vector<float> bias = weights(64);
  while (run.next()) {
    run.call(x, y, [&] {
      float* t = nullptr;
      CHECK(cudaMallocAsync(&t, kBytes, nullptr));
      CHECK(cudaMemcpyAsync(t, x, kBytes, cudaMemcpyDeviceToDevice));
      CHECK(cudaMemsetAsync(y, 0, kBytes));
      CHECK(cudaMemcpy(y, bias.data(), 64 * sizeof(float), cudaMemcpyHostToDevice));
      CHECK(cudaMemset(t, 0, 32));
      add_square<<<1, kCount>>>(t, y);
      CHECK(cudaFreeAsync(t, nullptr));
    });
  }
}
