// A kernel can read a texture, as a general collision kernel can, but the program never makes one.
#include "kernels.h"

__global__ void load_or_sample(cudaTextureObject_t texture, const float* x, float* y) {
  y[threadIdx.x] = texture == 0 ? x[kCount - 1 - threadIdx.x] : tex1Dfetch<float>(texture, threadIdx.x);
}

HAZARD(idle_texture_code) {
  float *x = zeros(), *y = zeros();
  while (run.next()) run.call(x, y, [&] { load_or_sample<<<1, kCount>>>(0, x, y); });
}
