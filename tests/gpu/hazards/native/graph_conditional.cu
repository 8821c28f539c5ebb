// A conditional node whose body never runs while tracing.
#include "kernels.h"

__global__ void decide(cudaGraphConditionalHandle handle, const float* x) {
  cudaGraphSetConditional(handle, x[0] > 1);
}

HAZARD(graph_conditional) {
  float *x = zeros(), *y = zeros(), factor = 3;
  cudaGraph_t graph = nullptr;
  cudaGraphConditionalHandle handle = 0;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&handle, graph));
  void *decide_arguments[] = {&handle, &x}, *scale_arguments[] = {&y, &factor, &y};
  const cudaKernelNodeParams decision{reinterpret_cast<void*>(decide), 1, 1, 0, decide_arguments};
  const cudaKernelNodeParams body{reinterpret_cast<void*>(scale), 1, kCount, 0, scale_arguments};
  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  branch.conditional.handle = handle;
  branch.conditional.type = cudaGraphCondTypeIf;
  branch.conditional.size = 1;
  cudaGraphNode_t decision_node, branch_node, body_node;
  CHECK(cudaGraphAddKernelNode(&decision_node, graph, nullptr, 0, &decision));
  CHECK(cudaGraphAddNode(&branch_node, graph, &decision_node, nullptr, 1, &branch));
  CHECK(cudaGraphAddKernelNode(&body_node, branch.conditional.phGraph_out[0], nullptr, 0, &body));
  const cudaGraphExec_t executable = instantiate(graph);
  while (run.next()) {
    run.randomise(x, kCount, 0, run.unseen ? 2 : 1);
    run.begin();
    run.input("x", {x});
    mix<<<1, kCount>>>(x, x, y);
    CHECK(cudaGraphLaunch(executable, nullptr));
    run.output("y", {y});
    run.end();
  }
}
