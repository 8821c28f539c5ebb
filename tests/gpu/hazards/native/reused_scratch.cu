// A slow branch beside a fast one, several times over, with one buffer cleared for both. Once that is split
// the branches overlap, so they must not share memory, while the rounds may.
#include "kernels.h"

__global__ void add_slowly(const float* x, float* total, int turns) {
  for (int turn = 0; turn < turns; ++turn) total[threadIdx.x] = sinf(total[threadIdx.x]) + x[threadIdx.x];
}

HAZARD(reused_scratch) {
  float *x = zeros(), *y = zeros(), *total = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      std::vector<float*> made;
      const auto fresh = [&] {
        CHECK(cudaMallocAsync(&made.emplace_back(), kBytes, nullptr));
        return made.back();
      };
      const auto branch = [&](const float* source, int turns) {
        float *copy = fresh(), *result = fresh();
        CHECK(cudaMemcpyAsync(copy, source, kBytes, cudaMemcpyDeviceToDevice));
        CHECK(cudaMemsetAsync(total, 0, kBytes));
        CHECK(cudaMemsetAsync(total, 0x3C, kBytes / 4));
        CHECK(cudaMemsetAsync(total + kCount / 4, 0x3C, kBytes / 4));
        add_slowly<<<1, kCount>>>(copy, total, turns);
        scale<<<1, kCount>>>(total, 0.5F, result);
        return result;
      };
      const float* value = x;
      for (int round = 0; round < 6; ++round) {
        const float *slow = branch(value, 300), *fast = branch(value, 1);
        float* both = fresh();
        mix<<<1, kCount>>>(slow, fast, both);
        value = both;
      }
      CHECK(cudaMemcpyAsync(y, value, kBytes, cudaMemcpyDeviceToDevice));
      for (float* each : made) CHECK(cudaFreeAsync(each, nullptr));
    });
  }
}
