// Blocks read each other's shared memory. The cluster's size is known only from the launch.
#include <cooperative_groups.h>

#include "kernels.h"

__global__ void swap_across_cluster([[maybe_unused]] const float* x, [[maybe_unused]] float* y) {
#if __CUDA_ARCH__ >= 900
  __shared__ float tile[64];
  const auto cluster = cooperative_groups::this_cluster();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = x[i];
  cluster.sync();
  y[i] = cluster.map_shared_rank(tile, (cluster.block_rank() + 1) % cluster.num_blocks())[threadIdx.x] * 2;
  cluster.sync();
#endif
}

HAZARD(cluster_launch) {
  float *x = zeros(), *y = zeros();
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 64, 0, nullptr, &cluster, 1};
  while (run.next()) run.call(x, y, [&] { CHECK(cudaLaunchKernelEx(&config, swap_across_cluster, x, y)); });
}
