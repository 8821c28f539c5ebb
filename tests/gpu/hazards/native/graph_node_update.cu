// After a launch, an executable graph's nodes are changed or disabled. A change to its source must not count.
#include "kernels.h"

HAZARD(graph_node_update) {
  float *x = zeros(), *t = zeros(), *y = zeros(), factor = 2;
  void* arguments[] = {&t, &factor, &y};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(scale), 1, kCount, 0, arguments};
  cudaMemsetParams fill{t, 0, 0, 4, 16, 1};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t copy_node, fill_node, launch_node, wipe_node;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddMemcpyNode1D(&copy_node, graph, nullptr, 0, t, y, kBytes, cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphAddMemsetNode(&fill_node, graph, &copy_node, 1, &fill));
  CHECK(cudaGraphAddKernelNode(&launch_node, graph, &fill_node, 1, &launch));
  fill.dst = y;
  CHECK(cudaGraphAddMemsetNode(&wipe_node, graph, &launch_node, 1, &fill));
  const cudaGraphExec_t executable = instantiate(graph);
  CHECK(cudaGraphLaunch(executable, nullptr));

  factor = 3;
  fill = {t + 32, 0, 0x3f400000, 4, 16, 1};
  CHECK(cudaGraphExecMemcpyNodeSetParams1D(executable, copy_node, t, x, kBytes, cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphExecMemsetNodeSetParams(executable, fill_node, &fill));
  CHECK(cudaGraphExecKernelNodeSetParams(executable, launch_node, &launch));
  CHECK(cudaGraphNodeSetEnabled(executable, wipe_node, 0));
  factor = 100;
  CHECK(cudaGraphKernelNodeSetParams(launch_node, &launch));
  while (run.next()) run.call(x, y, [&] { CHECK(cudaGraphLaunch(executable, nullptr)); });
}
