// A graph holds one child twice, and that child has a child of its own.
#include "kernels.h"

HAZARD(graph_children) {
  float *x = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream();
  const auto append = [](cudaGraph_t parent, cudaGraph_t child, cudaGraphNode_t after) {
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphAddChildGraphNode(&node, parent, after != nullptr ? &after : nullptr, after != nullptr,
                                     child));
    return node;
  };
  const cudaGraph_t start = capture(stream, [&] { scale<<<1, kCount, 0, stream>>>(x, 2, y); });
  const cudaGraph_t inner = capture(stream, [&] { mix<<<1, kCount, 0, stream>>>(y, x, y); });
  cudaGraph_t child = nullptr, graph = nullptr;
  CHECK(cudaGraphCreate(&child, 0));
  CHECK(cudaGraphCreate(&graph, 0));
  append(child, inner, nullptr);
  append(graph, child, append(graph, child, append(graph, start, nullptr)));
  const cudaGraphExec_t executable = instantiate(graph);
  while (run.next()) run.call(x, y, [&] { CHECK(cudaGraphLaunch(executable, stream)); });
}
