// The host branches on a flag, and takes one branch in every traced call.
#include "kernels.h"

__global__ void sum_is_positive(const float* x, int* positive) {
  float sum = 0;
  for (int i = 0; i < kCount; ++i) sum += x[i];
  *positive = sum > 0;
}

HAZARD(steady_branch) {
  float *x = zeros(), *y = zeros();
  int* flag = on_device(std::vector<int>(1));
  while (run.next()) {
    run.randomise(x, kCount, run.strays() ? -9 : 0, 1);
    run.begin();
    run.input("x", {x});
    int positive = 0;
    sum_is_positive<<<1, 1>>>(x, flag);
    CHECK(cudaMemcpy(&positive, flag, sizeof positive, cudaMemcpyDeviceToHost));
    if (positive) mix<<<1, kCount>>>(x, x, y);
    if (!positive) scale<<<1, kCount>>>(x, -1, y);
    run.output("y", {y});
    run.end();
  }
}
