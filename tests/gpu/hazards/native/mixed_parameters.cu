// Parameters of every size and alignment, with padding between them.
#include "kernels.h"

__global__ void take_mixed(char c, short s, float3 v, double d, const float* x, char e, float* y) {
  y[threadIdx.x] = static_cast<float>(x[threadIdx.x] * d) + c * v.x + s * v.y + e * v.z;
}

HAZARD(mixed_parameters) {
  float *x = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] { take_mixed<<<1, kCount>>>(3, -700, {0.5f, 0.001f, 0.25f}, 1.7, x, 9, y); });
  }
}
