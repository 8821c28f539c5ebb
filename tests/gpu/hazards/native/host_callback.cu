// A host function on the stream fills pinned memory, which the next copy on that stream uploads.
#include "kernels.h"

static void count_on_host(void* pinned) { static_cast<float*>(pinned)[0] += 1; }

HAZARD(host_callback) {
  float *x = zeros(), *bias = zeros(), *y = zeros(), *pinned = nullptr;
  const cudaStream_t stream = new_stream();
  CHECK(cudaMallocHost(&pinned, kBytes));
  memcpy(pinned, weights().data(), kBytes);
  while (run.next()) {
    run.call(x, y, [&] {
      CHECK(cudaLaunchHostFunc(stream, count_on_host, pinned));
      CHECK(cudaMemcpyAsync(bias, pinned, kBytes, cudaMemcpyHostToDevice, stream));
      mix<<<1, kCount, 0, stream>>>(x, bias, y);
    });
  }
}
