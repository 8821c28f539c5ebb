// The host sums a download, and passes the sum as an argument.
#include <numeric>

#include "kernels.h"

HAZARD(host_sum) {
  float *x = zeros(), *y = zeros();
  std::vector<float> host(kCount);
  while (run.next()) {
    run.call(x, y, [&] {
      CHECK(cudaMemcpy(host.data(), x, kBytes, cudaMemcpyDeviceToHost));  // refused here
      scale<<<1, kCount>>>(x, std::accumulate(host.begin(), host.end(), 0.0f), y);
    });
  }
}
