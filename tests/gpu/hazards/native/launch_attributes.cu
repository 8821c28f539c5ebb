// A three-dimensional launch that may start before the previous one ends, with a priority and a carve-out.
#include "kernels.h"

__global__ void after_dependency(const float* x, float* y) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  const unsigned block = (blockIdx.z * 2 + blockIdx.y) * 2 + blockIdx.x;
  const unsigned i = block * 32 + (threadIdx.z * 4 + threadIdx.y) * 4 + threadIdx.x;
  y[i] = x[i] + block;
}

HAZARD(launch_attributes) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  cudaLaunchAttribute attributes[] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                      {cudaLaunchAttributePriority},
                                      {cudaLaunchAttributePreferredSharedMemoryCarveout}};
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].val.priority = -1;
  attributes[2].val.sharedMemCarveout = 50;
  const cudaLaunchConfig_t config{{2, 2, 2}, {4, 4, 2}, 0, new_stream(), attributes, 3};
  while (run.next()) {
    run.call(x, y, [&] {
      mix<<<1, kCount, 0, config.stream>>>(x, x, t);
      CHECK(cudaLaunchKernelEx(&config, after_dependency, t, y));
    });
  }
}
