// Work on constants, of which only some may run once at load. The rest shares a buffer with the call, wants a
// value that is later overwritten, or stores the address of the input.
#include "kernels.h"

__global__ void point_at(const float** table, const float* target) { *table = target; }

__global__ void read_through(const float* const* table, float* out) {
  out[threadIdx.x] += (*table)[threadIdx.x];
}

HAZARD(folded_constants) {
  float *x = zeros(), *y = zeros(), *w = on_device(weights()), *prepared = zeros(), *early = zeros();
  float* shared = zeros();
  const float** table = on_device(std::vector<const float*>(1));
  while (run.next()) {
    run.call(x, y, [&] {
      float* chained = nullptr;
      CHECK(cudaMallocAsync(&chained, kBytes, nullptr));
      CHECK(cudaMemsetAsync(chained, 0, kBytes));  // these three fold
      mix<<<1, kCount>>>(w, chained, chained);
      scale<<<1, kCount>>>(chained, 3, prepared);
      CHECK(cudaFreeAsync(chained, nullptr));

      scale<<<1, kCount>>>(w, 2, early);
      mix<<<1, kCount>>>(x, early, y);
      scale<<<1, kCount>>>(w, 5, early);
      mix<<<1, kCount>>>(y, early, y);

      scale<<<1, kCount>>>(prepared, 7, shared);
      mix<<<1, kCount / 2>>>(y, shared, shared);
      mix<<<1, kCount>>>(y, shared, y);

      point_at<<<1, 1>>>(table, x);
      read_through<<<1, kCount>>>(table, y);
    });
  }
}
