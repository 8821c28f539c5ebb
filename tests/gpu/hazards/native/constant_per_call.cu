// Each call uploads its input to a `__constant__`. The kernel is slow, so that two sessions' calls overlap.
#include "hazard.h"

__constant__ float command[kCount];

__global__ void follow_command(float* y) {
  float sum = 0;
  for (int i = 0; i < 20000; ++i) sum = sum * 0.99f + command[i % kCount];
  y[threadIdx.x] = sum + command[threadIdx.x];
}

HAZARD(constant_per_call) {
  float* y = zeros();
  while (run.next()) {
    const std::vector<float> x = run.values();
    run.begin();
    run.input("x", {x.data()});
    CHECK(cudaMemcpyToSymbolAsync(command, x.data(), kBytes));
    follow_command<<<1, kCount>>>(y);
    run.output("y", {y});
    run.end();
  }
}
