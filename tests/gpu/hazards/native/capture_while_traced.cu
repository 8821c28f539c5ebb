// Each call captures a graph and launches it. Waiting for the GPU during a capture would break it.
#include "kernels.h"

HAZARD(capture_while_traced) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream(), side = new_stream();
  while (run.next()) {
    run.call(x, y, [&] {
      const cudaGraph_t graph = capture(stream, [&] {
        mix<<<1, kCount, 0, stream>>>(t, x, y);
        scale<<<1, kCount, 0, side>>>(x, 2, t);  // this stream is not captured, so it runs now
        CHECK(cudaMemsetAsync(y, 0, 16, stream));
      });
      const cudaGraphExec_t executable = instantiate(graph);
      order(side, stream);
      CHECK(cudaGraphLaunch(executable, stream));
      CHECK(cudaStreamSynchronize(stream));
      CHECK(cudaGraphExecDestroy(executable));
      CHECK(cudaGraphDestroy(graph));
    });
  }
}
