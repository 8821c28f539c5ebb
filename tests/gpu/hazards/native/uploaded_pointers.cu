// The kernel finds both of its buffers in a `float*[2]` that the call uploads.
#include "kernels.h"

__global__ void through_pair(float* const* pair) { pair[1][threadIdx.x] = pair[0][threadIdx.x] * 3; }

HAZARD(uploaded_pointers) {
  float *x = zeros(), *y = zeros();
  float** pair = on_device(std::vector<float*>(2));
  while (run.next()) {
    run.call(x, y, [&] {
      float* const pointers[] = {x, y};
      CHECK(cudaMemcpyAsync(pair, pointers, sizeof pointers, cudaMemcpyHostToDevice));
      through_pair<<<1, kCount>>>(pair);
    });
  }
}
