// A kernel calls a device function whose address is an argument.
#include "hazard.h"

using Activation = float (*)(float);

__device__ float squared(float v) { return v * v; }
__device__ float negated(float v) { return -v; }
__device__ Activation activations[] = {squared, negated};

__global__ void activate(Activation activation, const float* x, float* y) {
  y[threadIdx.x] = activation(x[threadIdx.x]);
}

HAZARD(function_pointer) {
  float *x = zeros(), *y = zeros();
  Activation first = nullptr;
  CHECK(cudaMemcpyFromSymbol(&first, activations, sizeof first));
  while (run.next()) run.call(x, y, [&] { activate<<<1, kCount>>>(first, x, y); });
}
