// The graph allocates and frees its own temporaries, the second perhaps where the first was.
#include "kernels.h"

HAZARD(graph_allocations) {
  float *x = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t executable = instantiate(capture(stream, [&] {
    for (const float* from : {x, y}) {
      float* t = nullptr;
      CHECK(cudaMallocAsync(&t, kBytes, stream));
      scale<<<1, kCount, 0, stream>>>(from, 2, t);
      mix<<<1, kCount, 0, stream>>>(t, x, y);
      CHECK(cudaFreeAsync(t, stream));
    }
  }));
  while (run.next()) run.call(x, y, [&] { CHECK(cudaGraphLaunch(executable, stream)); });
}
