// Several copies in one driver call, linear and then rectangular, and a peer copy within one GPU.
#include "kernels.h"

HAZARD(copies_batched) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const cudaStream_t stream = new_stream();
  void* targets[] = {t, t + 40};
  const void* sources[] = {x + 100, x + 7};
  const size_t sizes[] = {64, 100};
  cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderStream};
  size_t first = 0;
  cudaMemcpy3DBatchOp rectangle{};
  rectangle.src.type = rectangle.dst.type = cudaMemcpyOperandTypePointer;
  rectangle.src.op.ptr = {x, 64, 4};
  rectangle.dst.op.ptr = {t + 128, 32, 4};
  rectangle.extent = {16, 4, 1};
  rectangle.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount, 0, stream>>>(x, 2, t);
      CHECK(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, stream));
      CHECK(cudaMemcpy3DBatchAsync(1, &rectangle, 0, stream));
      CHECK(cudaMemcpyPeerAsync(t + 200, 0, x + 1, 0, 80, stream));
      mix<<<1, kCount, 0, stream>>>(t, x, y);
    });
  }
}
