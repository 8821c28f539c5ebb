// Another thread uploads and prepares later batches, more of them in each call, while the call is open.
#include <future>

#include "kernels.h"

HAZARD(prefetch_thread) {
  float *x = zeros(), *batch = zeros(), *t = zeros(), *y = zeros();
  const cudaStream_t loader = new_stream();
  const auto prefetch = [&](int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const std::vector<float> values(kCount, static_cast<float>(count + i));
      CHECK(cudaMemcpyAsync(batch, values.data(), kBytes, cudaMemcpyHostToDevice, loader));
      scale<<<1, kCount, 0, loader>>>(batch, 0.5f, batch);
    }
    CHECK(cudaStreamSynchronize(loader));
  };
  while (run.next()) {
    run.call(x, y, [&] {
      std::future<void> loading = std::async(std::launch::async, prefetch, run.step + 1);
      scale<<<1, kCount>>>(x, 2, t);
      mix<<<1, kCount>>>(t, x, y);
      loading.get();
    });
  }
}
