// The graph's nodes are added last to first, so only its edges give their order.
#include "kernels.h"

HAZARD(graph_by_hand) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  void* arguments[] = {&t, &x, &y};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(mix), 1, kCount, 0, arguments};
  const cudaMemsetParams fill{t + 2, 64, 0x3f400000, 4, 3, 5};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t nodes[4];
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&nodes[3], graph, nullptr, 0, &launch));
  CHECK(cudaGraphAddEmptyNode(&nodes[2], graph, nullptr, 0));
  CHECK(cudaGraphAddMemsetNode(&nodes[1], graph, nullptr, 0, &fill));
  CHECK(cudaGraphAddMemcpyNode1D(&nodes[0], graph, nullptr, 0, t, x, kBytes, cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphAddDependencies(graph, nodes, nodes + 1, nullptr, 3));
  const cudaGraphExec_t executable = instantiate(graph);
  while (run.next()) run.call(x, y, [&] { CHECK(cudaGraphLaunch(executable, nullptr)); });
}
