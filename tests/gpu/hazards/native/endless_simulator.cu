// A simulator that never exits, and has GPU work of its own around the region: it samples a texture, steps
// its world with the region's output, and downloads the result.
#include "kernels.h"

__global__ void sense(cudaTextureObject_t terrain, const float* world, float* x) {
  x[threadIdx.x] = tex1Dfetch<float>(terrain, threadIdx.x) + world[threadIdx.x];
}

HAZARD(endless_simulator) {
  float *world = zeros(), *x = zeros(), *y = zeros();
  const cudaTextureObject_t terrain = texture_of(on_device(weights()));
  std::vector<float> shown(kCount);
  run.randomise(world);
  if (!run.unseen) run.steps = INT64_MAX;
  while (run.next()) {
    sense<<<1, kCount>>>(terrain, world, x);
    run.begin();
    run.input("x", {x});
    mix<<<1, kCount>>>(x, x, y);
    run.output("y", {y});
    run.end();
    mix<<<1, kCount>>>(world, y, world);
    scale<<<1, kCount>>>(world, -1.5f, world);
    copy_now(shown.data(), world, kBytes);
  }
}
