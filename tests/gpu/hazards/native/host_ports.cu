// The ports are in pageable, pinned and registered host memory, and the region does the transfers.
#include "kernels.h"

HAZARD(host_ports) {
  float *a = zeros(), *b = zeros(), *y = zeros(), *pinned = nullptr;
  alignas(4096) static float registered[4 * kCount];
  CHECK(cudaMallocHost(&pinned, kBytes));
  CHECK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterDefault));
  while (run.next()) {
    const std::vector<float> pageable = run.values();
    std::vector<float> result(kCount);
    memcpy(pinned, run.values().data(), kBytes);
    run.begin();
    run.input("pageable", {pageable.data()});
    run.input("pinned", {pinned});
    CHECK(cudaMemcpy(a, pageable.data(), kBytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(b, pinned, kBytes, cudaMemcpyHostToDevice));
    mix<<<1, kCount>>>(a, b, y);
    CHECK(cudaMemcpy2DAsync(registered, 16, y + 1, 64, 16, 16, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(result.data(), y, kBytes, cudaMemcpyDeviceToHost));
    run.output("whole", {result.data()});
    run.output("columns", {registered, {16, 4}});
    run.end();
  }
}
