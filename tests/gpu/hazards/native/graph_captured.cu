// The region launches a graph that was captured earlier from two streams, and whose source is gone.
#include "kernels.h"

HAZARD(graph_captured) {
  float *x = zeros(), *a = zeros(), *b = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream(), side = new_stream();
  const cudaGraph_t graph = capture(stream, [&] {
    order(stream, side);
    scale<<<1, kCount, 0, stream>>>(x, 2, a);
    CHECK(cudaMemcpyAsync(b, x, kBytes, cudaMemcpyDeviceToDevice, side));
    CHECK(cudaMemsetAsync(b + 8, 0, 64, side));
    order(side, stream);
    mix<<<1, kCount, 0, stream>>>(a, b, y);
  });
  const cudaGraphExec_t executable = instantiate(graph);
  CHECK(cudaGraphDestroy(graph));
  while (run.next()) run.call(x, y, [&] { CHECK(cudaGraphLaunch(executable, stream)); });
}
