// Stream-ordered memory from the default pool and from another. One address serves two buffers in a call.
#include "kernels.h"

HAZARD(async_allocations) {
  const cudaStream_t stream = new_stream();
  cudaMemPoolProps properties{cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool = nullptr;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  float *x = nullptr, *y = nullptr;
  CHECK(cudaMallocAsync(&x, kBytes, stream));
  CHECK(cudaMallocFromPoolAsync(&y, kBytes, pool, stream));
  while (run.next()) {
    run.call(x, y, [&] {
      for (const float* from : {x, y}) {
        float* t = nullptr;
        CHECK(cudaMallocAsync(&t, kBytes, stream));
        scale<<<1, kCount, 0, stream>>>(from, 2, t);
        mix<<<1, kCount, 0, stream>>>(t, x, y);
        CHECK(cudaFreeAsync(t, stream));
      }
    });
  }
}
