// The first call times two launch shapes, reads a result back, and fills a cache that later calls use.
#include "kernels.h"

HAZARD(autotuned_first_call) {
  float *x = zeros(), *table = on_device(weights()), *cache = nullptr, *y = zeros();
  const auto tune = [&] {
    cudaEvent_t start = nullptr, stop = nullptr;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    for (const int threads : {kCount / 2, kCount}) {
      float elapsed_ms = 0, sample = 0;
      CHECK(cudaEventRecord(start));
      mix<<<1, threads>>>(x, table, y);
      CHECK(cudaEventRecord(stop));
      CHECK(cudaMemcpy(&sample, y, sizeof sample, cudaMemcpyDeviceToHost));
      CHECK(cudaEventElapsedTime(&elapsed_ms, start, stop));
    }
    CHECK(cudaMalloc(&cache, kBytes));
    scale<<<1, kCount>>>(table, 3, cache);
  };
  while (run.next()) {
    run.call(x, y, [&] {
      if (cache == nullptr) tune();
      mix<<<1, kCount>>>(x, cache, y);
    });
  }
}
