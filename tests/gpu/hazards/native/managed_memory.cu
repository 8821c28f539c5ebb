// A kernel reads managed memory.
#include "kernels.h"

HAZARD(managed_memory) {
  float *x = zeros(), *bias = nullptr, *y = zeros();
  CHECK(cudaMallocManaged(&bias, kBytes));
  memcpy(bias, weights().data(), kBytes);
  while (run.next()) run.call(x, y, [&] { mix<<<1, kCount>>>(x, bias, y); });
}
