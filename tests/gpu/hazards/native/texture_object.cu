// A kernel reaches its input only through a texture.
#include "kernels.h"

__global__ void sample_texture(cudaTextureObject_t texture, float* y) {
  y[threadIdx.x] = tex1Dfetch<float>(texture, kCount - 1 - threadIdx.x);
}

HAZARD(texture_object) {
  float *x = zeros(), *y = zeros();
  const cudaTextureObject_t texture = texture_of(x);
  while (run.next()) run.call(x, y, [&] { sample_texture<<<1, kCount>>>(texture, y); });
}
