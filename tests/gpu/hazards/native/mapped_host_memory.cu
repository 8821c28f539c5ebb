// A kernel reads the host's memory.
#include "kernels.h"

HAZARD(mapped_host_memory) {
  float *x = zeros(), *host = nullptr, *bias = nullptr, *y = zeros();
  CHECK(cudaHostAlloc(&host, kBytes, cudaHostAllocMapped));
  CHECK(cudaHostGetDevicePointer(&bias, host, 0));
  memcpy(host, weights().data(), kBytes);
  while (run.next()) run.call(x, y, [&] { mix<<<1, kCount>>>(x, bias, y); });
}
