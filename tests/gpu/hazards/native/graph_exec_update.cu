// cudaGraphExecUpdate changes a graph once after its warm-up, and another between two launches of each call.
#include "kernels.h"

HAZARD(graph_exec_update) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream();
  const auto scaling = [&](const float* from, float factor, float* to) {
    return capture(stream, [&] { scale<<<1, kCount, 0, stream>>>(from, factor, to); });
  };
  const auto update = [](cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo result{};
    CHECK(cudaGraphExecUpdate(executable, graph, &result));
  };
  const cudaGraphExec_t once = instantiate(scaling(y, 9, y));
  CHECK(cudaGraphLaunch(once, stream));
  update(once, scaling(x, 2, t));

  const cudaGraph_t first = scaling(t, 3, t), second = scaling(t, -5, y);
  const cudaGraphExec_t twice = instantiate(first);
  while (run.next()) {
    run.call(x, y, [&] {
      CHECK(cudaGraphLaunch(once, stream));
      CHECK(cudaGraphLaunch(twice, stream));
      update(twice, second);
      CHECK(cudaGraphLaunch(twice, stream));
      update(twice, first);
    });
  }
}
